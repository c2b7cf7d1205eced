/* $name, as generated from its block diagram. C99; it needs only the maths library.
 *
 *     static ${name}_model m;
 *     ${name}_init(&m);
 *     for (;;) { set m.in; ${name}_step(&m); read m.out; }
 *
 * With -DCBD_MAIN it is a program. That takes a number of steps, reads any inputs from standard
 * input with a row a step, in the order of m.in, and prints CSV. For the simulation's very bits,
 * keep the compiler from fusing multiplications and additions: -std=c99 or -ffp-contract=off.
 */
#include <math.h>
#include <string.h>
#ifdef __clang__
#pragma STDC FP_CONTRACT OFF
#endif

/* Matrices are stored row by row. */
typedef struct {
$sections    double dt, time;
    long long tick; /* the next one */
    int started;
    int stopped; /* an event has ended the run */
} ${name}_model;

${helpers}${tables}void ${name}_init(${name}_model *m)
{
    memset(m, 0, sizeof *m);
    m->dt = $dt;
$defaults}

$step
#ifdef CBD_MAIN
#include <stdio.h>
#include <stdlib.h>

static const char *const ${name}_columns[] = {
$header
};

${readers}int main(int argc, char **argv)
{
    static ${name}_model model;
    ${name}_model *const m = &model;
    const long long steps = argc == 2 ? atoll(argv[1]) : 0;
    int status = 0;
    if (steps < 1) return fputs("give the number of steps\n", stderr), 2;
$begin    for (size_t i = 0; i < sizeof ${name}_columns / sizeof *${name}_columns; i++)
        printf("%s%s", i ? "," : "", ${name}_columns[i]);
    printf("\n");
    for (${name}_init(m); m->tick < steps && status == 0;) {
$reading        status = ${name}_step(m);
        if (status < 0) return fprintf(stderr, "the run failed near t = %g\n", m->time), 1;
        printf("%.17g", m->time);
$printing        printf("\n");
    }
    return 0;
}
#endif
