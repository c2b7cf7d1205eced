/* Every block, once. Returns -1 if a NaN or an infinity reached a state or an output. */
static int ${name}_blocks(${name}_model *m, double time, double span, double on_tick)
{
    const double tick = (double)m->tick;
    int bad = 0;

$body
$report
    m->started = 1;
    (void)tick, (void)span, (void)on_tick;
    return 0;
}

/* Go on to `time`, which is the next tick or, if `on_tick` is 0, a moment before it. */
int ${name}_advance(${name}_model *m, double time, int on_tick)
{
    const int regular = on_tick && m->time == (double)(m->tick - 1) * m->dt;
    const double span = !m->started ? 0 : regular ? m->dt : time - m->time;
    return ${name}_blocks(m, time, span, on_tick) ? -1 : m->stopped;
}

/* One tick. Returns 0, or 1 if an event ended the run, or -1 if the run failed. */
int ${name}_step(${name}_model *m)
{
    return ${name}_advance(m, (double)m->tick * m->dt, 1);
}
