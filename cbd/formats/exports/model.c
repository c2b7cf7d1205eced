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

${tables}void ${name}_init(${name}_model *m)
{
    memset(m, 0, sizeof *m);
    m->dt = $dt;
$defaults}

/* Every block, once. Returns 1 if a NaN or an infinity reached a state or an output. */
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

#ifdef CBD_MAIN
#include <stdio.h>
#include <stdlib.h>

static const char *const ${name}_columns[] = {
$header
};

static const char *const ${name}_inputs[] = {
$inputs
};

/* Pass over what follows a cell: a comma or blanks or, after the last column, the line's end. */
static void end_cell(int fine, size_t column)
{
    int c;
    do c = getchar(); while (c == ' ' || c == '\t' || c == '\r');
    if (!fine || (c == '\n' || c == EOF) != !${name}_inputs[column + 1]) {
        fputs("each step needs a row of numbers, under no header or this one: ", stderr);
        for (size_t i = 0; ${name}_inputs[i]; i++)
            fprintf(stderr, "%s%s", ${name}_inputs[i], ${name}_inputs[i + 1] ? "," : "\n");
        exit(1);
    }
    if (c != ',' && c != '\n') ungetc(c, stdin);
}

/* A header must be the inputs' own, or columns in another order would go unnoticed. */
static void read_header(void)
{
    if (!${name}_inputs[0] || strchr("0123456789+-. \t", ungetc(getchar(), stdin))) return;
    for (size_t column = 0; ${name}_inputs[column]; column++) {
        const char *rest = ${name}_inputs[column];
        while (*rest && getchar() == (unsigned char)*rest) rest++;
        end_cell(!*rest, column);
    }
}

double read_number(size_t column)
{
    double number = 0;
    end_cell(scanf("%lf", &number) == 1, column);
    return number;
}

int main(int argc, char **argv)
{
    static ${name}_model model;
    ${name}_model *const m = &model;
    const long long steps = argc == 2 ? atoll(argv[1]) : 0;
    int status = 0;
    if (steps < 1) return fputs("give the number of steps\n", stderr), 2;
    read_header();
    for (size_t i = 0; i < sizeof ${name}_columns / sizeof *${name}_columns; i++)
        printf("%s%s", i ? "," : "", ${name}_columns[i]);
    printf("\n");
    for (${name}_init(m); m->tick < steps && status == 0;) {
        size_t column = 0;
        (void)column;
$reading        status = ${name}_step(m);
        if (status < 0) return fprintf(stderr, "the run failed near t = %g\n", m->time), 1;
        printf("%.17g", m->time);
$printing        printf("\n");
    }
    return 0;
}
#endif
