/* One tick. Returns 0, or 1 if an event ended the run, or -1 if a NaN or an infinity did. */
int ${name}_step(${name}_model *m)
{
    const double tick = (double)m->tick;
    const double time = tick * m->dt;
    int bad = 0;

$body
$report
    m->started = 1;
    return m->stopped;
}
