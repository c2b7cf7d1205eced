
/* ---- FMI 2.0 co-simulation around the model above. ---- */
#include <stddef.h>
#include <stdlib.h>

/* A tool that builds an FMU brings the standard's header. Without it, this file stands alone. */
#ifdef __has_include
#if __has_include("fmi2Functions.h")
#define FMI2_FUNCTION_PREFIX ${name}_
#include "fmi2Functions.h"
#define API
#endif
#endif

#ifndef API
#ifdef _WIN32
#define API __declspec(dllexport)
#else
#define API __attribute__((visibility("default")))
#endif
typedef enum { fmi2OK, fmi2Warning, fmi2Discard, fmi2Error } fmi2Status;
typedef enum { fmi2ModelExchange, fmi2CoSimulation } fmi2Type;
typedef enum { fmi2LastSuccessfulTime = 2, fmi2Terminated } fmi2StatusKind;
typedef struct {
    void (*logger)(void *, const char *, fmi2Status, const char *, const char *, ...);
    void *allocateMemory, *freeMemory, *stepFinished, *componentEnvironment;
} fmi2CallbackFunctions;
#endif

/* `model` has run the ticks before `now`. A tick at `now` waits for its inputs, so outputs are
 * read from `preview`, a copy that has run it with the inputs as they stand. */
typedef struct {
    ${name}_model model, preview;
    double start;           /* the master's time at tick 0 */
    double now;             /* the time since then */
    double since;           /* when dt last changed */
    long long ticks_before; /* the number of the tick at `since` */
    double means[$outputs]; /* of the averaged outputs, over the last step */
    double areas[$outputs]; /* their areas, at the end of that step */
    int previewed;          /* `preview` is up to date */
    int new_inputs;         /* an input was set since the last step */
    int has_shown;          /* the master has got an output */
    int warned;
    void (*logger)(void *, const char *, fmi2Status, const char *, const char *, ...);
    void *environment;
    char name[64];
} Unit;

enum {
    FOLLOWS = $follows,      /* each of the master's steps is one tick */
    INTEGRATES = $integrates,   /* outputs move between ticks */
    MAY_END = $may_end,      /* an event can end the run */
    ANY_AVERAGED = $any_averaged, /* some output is not read AT_THE_END */
    ANY_AREA = $any_area      /* some output is a MEAN_WITH_AREA */
};

/* By value reference: first the outputs, then the inputs, then the parameters. */
static const unsigned OUTPUTS = $outputs, INPUTS = $inputs, VARIABLES = $variables;
static const size_t offsets[] = {
$offsets
};

/* How each output is read. One that can act as a derivative answers a new input with a spike, which
 * is over by the end of the step. So the master gets its mean over the step. That is the mean of its
 * values at the ticks, plus any area between those and its curve, which the model integrates. */
enum Reading { AT_THE_END, MEAN_OF_TICKS, MEAN_WITH_AREA };
static const struct {
    enum Reading kind;
    size_t area; /* its offset */
} readings[] = {
$readings
};

static double *at_offset(${name}_model *m, size_t offset)
{
    return (double *)((char *)m + offset);
}

static double *variable(${name}_model *m, unsigned reference)
{
    return at_offset(m, offsets[reference]);
}

static fmi2Status log_message(Unit *u, fmi2Status status, const char *message)
{
    const char *category = status == fmi2Warning ? "logStatusWarning" : "logStatusError";
    if (u->logger) u->logger(u->environment, u->name, status, category, message);
    return status;
}

static fmi2Status run_failed(Unit *u)
{
    return log_message(u, fmi2Error, "a check failed, or a state or an output is NaN or infinite");
}

/* How far apart two times may be, and still count as the same. */
static double rounding(const Unit *u, double step)
{
    return 1e-4 * fmin(step, u->model.dt);
}

static double next_tick(const Unit *u)
{
    return u->since + (double)(u->model.tick - u->ticks_before) * u->model.dt;
}

static int take_tick(const Unit *u, ${name}_model *m)
{
    return ${name}_advance(m, next_tick(u), 1);
}

/* Bring `preview` up to `now`. Returns 0 if that failed. */
static int preview(Unit *u)
{
    int status = 0;
    if (u->previewed) return 1;
    u->preview = u->model;
    if (u->model.stopped) status = 0;
    else if (u->now == next_tick(u)) status = take_tick(u, &u->preview);
    else if (INTEGRATES) status = ${name}_advance(&u->preview, u->now, 0);
    u->previewed = status >= 0;
    return u->previewed;
}

static fmi2Status warn_once(Unit *u, const char *message)
{
    if (u->warned) return fmi2OK;
    u->warned = 1;
    return log_message(u, fmi2Warning, message);
}

/* After tick 0: say if the outputs that were shown before dt was known have turned out wrong. */
static fmi2Status check_guessed_dt(Unit *u)
{
    for (unsigned i = 0; i < OUTPUTS; i++) {
        const double shown = *variable(&u->preview, i);
        const double truth = *variable(&u->model, i);
        if (fabs(shown - truth) > 1e-6 * fabs(truth) + 1e-12)
            return warn_once(u, "the outputs at the start depend on dt, which was taken to be 1 "
                                "until the first step. Export the FMU with a dt.");
    }
    return fmi2OK;
}

/* Take the tick that is due, and make `step` the dt from it on. A block that reads dt gets the
 * time since the tick before, which is what a derivator divides by. */
static fmi2Status follow(Unit *u, double step)
{
    const int has_guessed = !u->model.started && u->has_shown && preview(u);
    const long long tick = u->model.tick;
    if (!u->model.started) u->model.dt = step;
    if (take_tick(u, &u->model) < 0) return run_failed(u);
    u->model.dt = step;
    u->since = u->now;
    u->ticks_before = tick;
    return has_guessed ? check_guessed_dt(u) : fmi2OK;
}

/* The outputs of the last tick held for this fraction of the step. */
static void add_to_means(Unit *u, double fraction)
{
    for (unsigned i = 0; ANY_AVERAGED && i < OUTPUTS; i++)
        u->means[i] += fraction * *variable(&u->model, i);
}

/* Take the ticks from `begin` up to, but not at, `now`. Returns 0 if one failed. */
static int take_ticks(Unit *u, double begin)
{
    const double step = u->now - begin;
    double reached = begin;
    memset(u->means, 0, sizeof u->means);
    while (!u->model.stopped && next_tick(u) < u->now - rounding(u, step)) {
        add_to_means(u, (next_tick(u) - reached) / step);
        reached = next_tick(u);
        if (take_tick(u, &u->model) < 0) return 0;
    }
    add_to_means(u, (u->now - reached) / step);
    return 1;
}

/* Run a copy from the last tick to `now`, for the areas, and for an event that ends the run. */
static int look_ahead(Unit *u, double step)
{
    u->preview = u->model;
    if (${name}_advance(&u->preview, u->now, 0) < 0) return 0;
    if (u->preview.stopped) u->model = u->preview;
    for (unsigned i = 0; i < OUTPUTS; i++) {
        if (readings[i].kind != MEAN_WITH_AREA) continue;
        const double area = *at_offset(&u->preview, readings[i].area);
        u->means[i] += (area - u->areas[i]) / step;
        u->areas[i] = area;
    }
    return 1;
}

/* After the first step: whether a value that was shown at the start was the peak of a spike. */
static int started_with_a_spike(Unit *u)
{
    for (unsigned i = 0; u->has_shown && u->model.tick == 1 && i < OUTPUTS; i++)
        if (fabs(*variable(&u->model, i)) > 2 * fabs(u->means[i])) return 1;
    return 0;
}

API fmi2Status fmi2Reset(void *unit)
{
    Unit *u = unit;
    ${name}_init(&u->model);
    u->start = u->now = u->since = 0;
    u->ticks_before = 0;
    memset(u->areas, 0, sizeof u->areas);
    u->previewed = u->new_inputs = u->has_shown = u->warned = 0;
    return fmi2OK;
}

API void *fmi2Instantiate(const char *name, fmi2Type type, const char *guid, const char *resources,
                          const fmi2CallbackFunctions *callbacks, int visible, int logging)
{
    const int is_ours = guid && !strcmp(guid, "$guid");
    Unit *u = is_ours && type == fmi2CoSimulation ? calloc(1, sizeof *u) : NULL;
    (void)resources, (void)visible, (void)logging;
    if (!u) return NULL;
    if (callbacks) {
        u->logger = callbacks->logger;
        u->environment = callbacks->componentEnvironment;
    }
    if (name) strncpy(u->name, name, sizeof u->name - 1);
    fmi2Reset(u);
    return u;
}

API void fmi2FreeInstance(void *unit) { free(unit); }
API const char *fmi2GetTypesPlatform(void) { return "default"; }
API const char *fmi2GetVersion(void) { return "2.0"; }

API fmi2Status fmi2SetReal(void *unit, const unsigned references[], size_t count,
                           const double values[])
{
    Unit *u = unit;
    for (size_t i = 0; i < count; i++) {
        if (references[i] < OUTPUTS || references[i] >= VARIABLES)
            return log_message(u, fmi2Error, "there is no such input or parameter");
        *variable(&u->model, references[i]) = values[i];
        u->previewed = 0;
        if (references[i] < OUTPUTS + INPUTS) u->new_inputs = 1;
    }
    return fmi2OK;
}

/* Whether the master gets an output's mean over the last step, and not its value at `now`. */
static int shows_mean(const Unit *u, unsigned output)
{
    /* Some masters set and then get, which the standard forbids. That tick can be shown at once. */
    const int has_inputs = u->new_inputs && u->now == next_tick(u);
    if (!u->model.started || u->model.stopped) return 0;
    if (readings[output].kind == MEAN_OF_TICKS) return !has_inputs;
    return readings[output].kind == MEAN_WITH_AREA;
}

API fmi2Status fmi2GetReal(void *unit, const unsigned references[], size_t count, double values[])
{
    Unit *u = unit;
    for (size_t i = 0; i < count; i++) {
        const unsigned reference = references[i];
        if (reference >= VARIABLES) return log_message(u, fmi2Error, "there is no such variable");
        if (reference >= OUTPUTS) {
            values[i] = *variable(&u->model, reference);
        } else if (shows_mean(u, reference)) {
            values[i] = u->means[reference];
        } else {
            if (!preview(u)) return run_failed(u);
            values[i] = *variable(&u->preview, reference);
            u->has_shown = 1;
        }
    }
    return fmi2OK;
}

/* Run every tick from `time` on that is before the step's end, with the inputs as they are set. */
API fmi2Status fmi2DoStep(void *unit, double time, double step, int never_goes_back)
{
    Unit *u = unit;
    const double begin = u->now;
    const int is_first = !u->model.started;
    const int is_new_step = fabs(step - u->model.dt) > rounding(u, step);
    fmi2Status status = fmi2OK;
    (void)never_goes_back;
    if (begin + step == begin) return fmi2OK;
    if (is_first) u->start = time;
    if (!(step > 0 && fabs(u->start + begin - time) < step / 2 + u->model.dt / 100))
        return log_message(u, fmi2Error, "a step must go forward from where the last one ended");
    if (u->model.stopped) return fmi2Discard;
    if (FOLLOWS && (is_new_step || is_first))
        status = follow(u, step);
    else if (ANY_AVERAGED && is_new_step && step > u->model.dt)
        status = warn_once(u, "this step is longer than the FMU's dt, so a derivative sees each "
                              "new input as a jump. Step by that dt, or export with no dt.");
    if (status == fmi2Error) return status;

    u->now += step;
    u->previewed = u->new_inputs = 0;
    if (!take_ticks(u, begin)) return run_failed(u);
    if (fabs(next_tick(u) - u->now) <= rounding(u, step))
        u->now = next_tick(u); /* so that rounding errors cannot add up */
    if ((MAY_END || ANY_AREA) && !u->model.stopped && !look_ahead(u, step)) return run_failed(u);
    if (u->model.stopped) return fmi2Discard;
    if (ANY_AREA && is_first && started_with_a_spike(u))
        return warn_once(u, "an output starts with a spike that is shorter than the first step, so "
                            "its first value counts for too much. Take a shorter first step.");
    return status;
}

API fmi2Status fmi2GetRealStatus(void *unit, const fmi2StatusKind kind, double *value)
{
    const Unit *u = unit;
    *value = u->start + (u->model.stopped ? u->model.time : u->now);
    return kind == fmi2LastSuccessfulTime ? fmi2OK : fmi2Discard;
}

API fmi2Status fmi2GetBooleanStatus(void *unit, const fmi2StatusKind kind, int *value)
{
    const Unit *u = unit;
    *value = u->model.stopped;
    return kind == fmi2Terminated ? fmi2OK : fmi2Discard;
}

/* The standard wants the rest to exist, but here they have nothing to do. */
#ifdef _MSC_VER
#pragma warning(disable : 4100)
#else
#pragma GCC diagnostic ignored "-Wunused-parameter"
#endif

#define NONE_OF(function, type) \
    API fmi2Status function(void *u, const unsigned references[], size_t count, type values[]) \
    { return count ? log_message(u, fmi2Error, "every variable is a Real") : fmi2OK; }
NONE_OF(fmi2GetInteger, int)
NONE_OF(fmi2GetBoolean, int)
NONE_OF(fmi2GetString, const char *)
NONE_OF(fmi2SetInteger, const int)
NONE_OF(fmi2SetBoolean, const int)
NONE_OF(fmi2SetString, const char *const)

#define ANSWER(status, function, ...) API fmi2Status function(__VA_ARGS__) { return status; }
ANSWER(fmi2OK, fmi2SetDebugLogging, void *u, int on, size_t count, const char *const categories[])
ANSWER(fmi2OK, fmi2SetupExperiment, void *u, int tolerant, double tolerance, double start,
       int ends, double end)
ANSWER(fmi2OK, fmi2EnterInitializationMode, void *u)
ANSWER(fmi2OK, fmi2ExitInitializationMode, void *u)
ANSWER(fmi2OK, fmi2Terminate, void *u)
ANSWER(fmi2Discard, fmi2GetStatus, void *u, const fmi2StatusKind kind, fmi2Status *value)
ANSWER(fmi2Discard, fmi2GetIntegerStatus, void *u, const fmi2StatusKind kind, int *value)
ANSWER(fmi2Discard, fmi2GetStringStatus, void *u, const fmi2StatusKind kind, const char **value)
ANSWER(fmi2Error, fmi2CancelStep, void *u)
ANSWER(fmi2Error, fmi2GetFMUstate, void *u, void **state)
ANSWER(fmi2Error, fmi2SetFMUstate, void *u, void *state)
ANSWER(fmi2Error, fmi2FreeFMUstate, void *u, void **state)
ANSWER(fmi2Error, fmi2SerializedFMUstateSize, void *u, void *state, size_t *size)
ANSWER(fmi2Error, fmi2SerializeFMUstate, void *u, void *state, char bytes[], size_t size)
ANSWER(fmi2Error, fmi2DeSerializeFMUstate, void *u, const char bytes[], size_t size, void **state)
ANSWER(fmi2Error, fmi2GetDirectionalDerivative, void *u, const unsigned unknowns[], size_t rows,
       const unsigned knowns[], size_t columns, const double seeds[], double results[])
ANSWER(fmi2Error, fmi2SetRealInputDerivatives, void *u, const unsigned references[], size_t count,
       const int orders[], const double values[])
ANSWER(fmi2Error, fmi2GetRealOutputDerivatives, void *u, const unsigned references[], size_t count,
       const int orders[], double values[])
