
/* FMI 2.0 co-simulation around the model above. */
#include <stddef.h>
#include <stdlib.h>

#ifdef _WIN32
#define API __declspec(dllexport)
#else
#define API __attribute__((visibility("default")))
#endif

enum { OK = 0, DISCARD = 2, FAILED = 3 };
typedef void (*Logger)(void *, const char *, int, const char *, const char *, ...);
typedef struct {
    Logger logger;
    void *allocate, *release, *finished, *environment;
} Callbacks;

/* `model` has run the ticks before `now`. The one at `now` waits for its inputs, so outputs are
 * read from `preview`, a copy that has run it with the inputs as they stand. */
typedef struct {
    ${name}_model model, preview;
    double start, now; /* the master's start, and the time since */
    int fresh;
    Callbacks callbacks;
    char name[64];
} Unit;

/* By value reference. The first OUTPUTS are the outputs. */
enum { OUTPUTS = $outputs, VARIABLES = $variables };
static const size_t offsets[] = {
$offsets
};

static double *variable(${name}_model *m, unsigned reference)
{
    return (double *)((char *)m + offsets[reference]);
}

static int fail(Unit *u, const char *message)
{
    if (u->callbacks.logger)
        u->callbacks.logger(u->callbacks.environment, u->name, FAILED, "logStatusError", message);
    return FAILED;
}

/* Below 0 if the next tick is before `time`, and 0 if it is within rounding of it. */
static int next_tick_against(const Unit *u, double time)
{
    const double tick = (double)u->model.tick * u->model.dt;
    return fabs(tick - time) <= 1e-6 * u->model.dt ? 0 : tick < time ? -1 : 1;
}

static int refresh(Unit *u)
{
    int status = 0;
    if (u->fresh) return OK;
    u->preview = u->model;
    if (u->model.stopped) status = 1;
    else if (next_tick_against(u, u->now) == 0) status = ${name}_step(&u->preview);
    else if ($integrates) status = ${name}_advance(&u->preview, u->now, 0);
    u->fresh = status >= 0;
    return u->fresh ? OK : fail(u, "a NaN or an infinity reached a state or an output");
}

API int fmi2Reset(Unit *u)
{
    ${name}_init(&u->model);
    u->start = u->now = u->fresh = 0;
    return OK;
}

API Unit *fmi2Instantiate(const char *name, int type, const char *guid, const char *resources,
                          const Callbacks *callbacks, int visible, int logging)
{
    Unit *u = type == 1 && guid && !strcmp(guid, "$guid") ? calloc(1, sizeof *u) : NULL;
    (void)resources, (void)visible, (void)logging;
    if (!u) return NULL;
    if (callbacks) u->callbacks = *callbacks;
    if (name) strncpy(u->name, name, sizeof u->name - 1);
    fmi2Reset(u);
    return u;
}

API void fmi2FreeInstance(Unit *u) { free(u); }
API const char *fmi2GetTypesPlatform(void) { return "default"; }
API const char *fmi2GetVersion(void) { return "2.0"; }

API int fmi2SetupExperiment(Unit *u, int tolerant, double tolerance, double start, int ends, double end)
{
    (void)tolerant, (void)tolerance, (void)ends, (void)end;
    u->start = start;
    return OK;
}

API int fmi2SetReal(Unit *u, const unsigned *references, size_t count, const double *values)
{
    for (size_t i = 0; i < count; i++) {
        if ((long)references[i] < OUTPUTS || references[i] >= VARIABLES) return fail(u, "no such input");
        *variable(&u->model, references[i]) = values[i];
        u->fresh = 0;
    }
    return OK;
}

API int fmi2GetReal(Unit *u, const unsigned *references, size_t count, double *values)
{
    for (size_t i = 0; i < count; i++) {
        const int output = (long)references[i] < OUTPUTS;
        if (references[i] >= VARIABLES) return fail(u, "no such variable");
        if (output && refresh(u) != OK) return FAILED;
        values[i] = *variable(output ? &u->preview : &u->model, references[i]);
    }
    return OK;
}

API int fmi2DoStep(Unit *u, double time, double step, int keeps_history)
{
    (void)keeps_history;
    u->now = time - u->start + step;
    u->fresh = 0;
    while (!u->model.stopped && next_tick_against(u, u->now) < 0)
        if (${name}_step(&u->model) < 0) return fail(u, "a NaN or an infinity reached a state or an output");
    if (!$ends) return OK;
    if (refresh(u) != OK) return FAILED;
    if (u->preview.stopped) u->model = u->preview;
    return u->model.stopped ? DISCARD : OK;
}

API int fmi2GetRealStatus(Unit *u, int kind, double *value)
{
    *value = u->start + (u->model.stopped ? u->model.time : u->now);
    return kind == 2 ? OK : DISCARD; /* the last successful time */
}

API int fmi2GetBooleanStatus(Unit *u, int kind, int *value)
{
    *value = u->model.stopped;
    return kind == 3 ? OK : DISCARD; /* terminated */
}

#define NONE_OF(function) \
    API int function(Unit *u, const unsigned *references, size_t count, void *values) \
    { (void)references, (void)values; return count ? fail(u, "every variable is a Real") : OK; }
NONE_OF(fmi2GetInteger) NONE_OF(fmi2GetBoolean) NONE_OF(fmi2GetString)
NONE_OF(fmi2SetInteger) NONE_OF(fmi2SetBoolean) NONE_OF(fmi2SetString)

/* The standard wants these to exist. Their other arguments are never read. */
#define ANSWER(function, status) API int function(Unit *u) { (void)u; return status; }
ANSWER(fmi2SetDebugLogging, OK) ANSWER(fmi2EnterInitializationMode, OK)
ANSWER(fmi2ExitInitializationMode, OK) ANSWER(fmi2Terminate, OK)
ANSWER(fmi2GetStatus, DISCARD) ANSWER(fmi2GetIntegerStatus, DISCARD)
ANSWER(fmi2GetStringStatus, DISCARD) ANSWER(fmi2CancelStep, FAILED)
ANSWER(fmi2GetFMUstate, FAILED) ANSWER(fmi2SetFMUstate, FAILED) ANSWER(fmi2FreeFMUstate, FAILED)
ANSWER(fmi2SerializedFMUstateSize, FAILED) ANSWER(fmi2SerializeFMUstate, FAILED)
ANSWER(fmi2DeSerializeFMUstate, FAILED) ANSWER(fmi2GetDirectionalDerivative, FAILED)
ANSWER(fmi2SetRealInputDerivatives, FAILED) ANSWER(fmi2GetRealOutputDerivatives, FAILED)
