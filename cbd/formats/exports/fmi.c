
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
    double start; /* the master's time at tick 0 */
    double now;   /* the time since */
    double since; /* when dt last changed, */
    long long ticks_before; /* and the number of that tick */
    int previewed, new_inputs, has_shown, warned;
    void (*logger)(void *, const char *, fmi2Status, const char *, const char *, ...);
    void *environment;
    char name[64];
} Unit;

enum {
    FOLLOWS = $follows,     /* each of the master's steps is one tick */
    DT_IS_CHOSEN = $is_chosen, /* and not just 1, for want of any other */
    INTEGRATES = $integrates,  /* outputs move between ticks */
    MAY_END = $ends,     /* an event can end the run */
    ANY_LATE = $any_late
};

/* By value reference: first the outputs, then the inputs, then the parameters. */
static const unsigned OUTPUTS = $outputs, INPUTS = $inputs, VARIABLES = $variables;
static const size_t offsets[] = {
$offsets
};

/* The outputs that combine a tick's inputs with earlier ones, as a derivator does. A preview
 * would show them no change, so they keep the last tick's value until new inputs come. */
static const char is_late[] = {
$late
};

static double *variable(${name}_model *m, unsigned reference)
{
    return (double *)((char *)m + offsets[reference]);
}

static fmi2Status tell(Unit *u, fmi2Status status, const char *message)
{
    const char *category = status == fmi2Warning ? "logStatusWarning" : "logStatusError";
    if (u->logger) u->logger(u->environment, u->name, status, category, message);
    return status;
}

static fmi2Status run_failed(Unit *u)
{
    return tell(u, fmi2Error, "a check failed, or a state or an output is NaN or infinite");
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
    return tell(u, fmi2Warning, message);
}

/* Say if a step that is not dt does harm, since nothing else would show it. */
static fmi2Status judge_step(Unit *u, double step)
{
    if (ANY_LATE && step > u->model.dt)
        return warn_once(u, "this step is longer than the FMU's dt, so the outputs miss what a "
                            "derivator or a delay does when an input changes. Step by that dt.");
    if (!DT_IS_CHOSEN && step < u->model.dt)
        return warn_once(u, "this FMU ticks every 1, and reads its inputs only then. For shorter "
                            "steps, export it with a dt.");
    return fmi2OK;
}

/* After tick 0: say if the outputs that were shown before dt was known have turned out wrong. */
static fmi2Status judge_start(Unit *u)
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
    return has_guessed ? judge_start(u) : fmi2OK;
}

API fmi2Status fmi2Reset(void *unit)
{
    Unit *u = unit;
    ${name}_init(&u->model);
    u->start = u->now = u->since = 0;
    u->ticks_before = 0;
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
            return tell(u, fmi2Error, "there is no such input or parameter");
        *variable(&u->model, references[i]) = values[i];
        u->previewed = 0;
        if (references[i] < OUTPUTS + INPUTS) u->new_inputs = 1;
    }
    return fmi2OK;
}

API fmi2Status fmi2GetReal(void *unit, const unsigned references[], size_t count, double values[])
{
    Unit *u = unit;
    const int lacks_inputs = u->model.started && !(u->new_inputs && u->now == next_tick(u));
    for (size_t i = 0; i < count; i++) {
        ${name}_model *m = &u->model;
        if (references[i] >= VARIABLES) return tell(u, fmi2Error, "there is no such variable");
        if (references[i] < OUTPUTS && !(is_late[references[i]] && lacks_inputs)) {
            if (!preview(u)) return run_failed(u);
            m = &u->preview;
            u->has_shown = 1;
        }
        values[i] = *variable(m, references[i]);
    }
    return fmi2OK;
}

/* Run every tick from `time` on that is before the step's end, with the inputs as they are set. */
API fmi2Status fmi2DoStep(void *unit, double time, double step, int never_goes_back)
{
    Unit *u = unit;
    const int is_new_step = fabs(step - u->model.dt) > rounding(u, step);
    fmi2Status status = fmi2OK;
    (void)never_goes_back;
    if (step == 0) return fmi2OK;
    if (!u->model.started) u->start = time;
    if (!(step > 0 && fabs(u->start + u->now - time) < step / 2 + u->model.dt / 100))
        return tell(u, fmi2Error, "a step must go forward from where the last one ended");
    if (u->model.stopped) return fmi2Discard;
    if (FOLLOWS && (is_new_step || !u->model.started)) status = follow(u, step);
    else if (is_new_step) status = judge_step(u, step);
    if (status == fmi2Error) return status;

    u->now += step;
    u->previewed = u->new_inputs = 0;
    while (!u->model.stopped && next_tick(u) < u->now - rounding(u, step))
        if (take_tick(u, &u->model) < 0) return run_failed(u);
    if (fabs(next_tick(u) - u->now) <= rounding(u, step))
        u->now = next_tick(u); /* so that rounding errors cannot add up */

    if (MAY_END && !u->model.stopped) {
        u->preview = u->model;
        if (${name}_advance(&u->preview, u->now, 0) < 0) return run_failed(u);
        if (u->preview.stopped) u->model = u->preview;
    }
    return u->model.stopped ? fmi2Discard : status;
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
    { return count ? tell(u, fmi2Error, "every variable is a Real") : fmi2OK; }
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
