/* W1 and W2 as one would write them in C: RK4, with the first state recorded. */

typedef void Slopes(const double *x, double *slope);

static inline void rk4(Slopes f, int n, double *x, double h, long steps, double *restrict record) {
    record[0] = x[0];
    for (long step = 1; step <= steps; step++) {
        double a[3], b[3], c[3], d[3], at[3];
        f(x, a);
        for (int i = 0; i < n; i++) at[i] = x[i] + h / 2 * a[i];
        f(at, b);
        for (int i = 0; i < n; i++) at[i] = x[i] + h / 2 * b[i];
        f(at, c);
        for (int i = 0; i < n; i++) at[i] = x[i] + h * c[i];
        f(at, d);
        for (int i = 0; i < n; i++) x[i] += h / 6 * (a[i] + 2 * b[i] + 2 * c[i] + d[i]);
        record[step] = x[0];
    }
}

static inline void oscillator(const double *x, double *slope) {
    slope[0] = x[1];
    slope[1] = -x[0];
}

static inline void lorenz(const double *x, double *slope) {
    slope[0] = 10 * (x[1] - x[0]);
    slope[1] = x[0] * (28 - x[2]) - x[1];
    slope[2] = x[0] * x[1] - 8.0 / 3 * x[2];
}

__attribute__((flatten)) void w1(long steps, double *record) {
    rk4(oscillator, 2, (double[]){1, 0}, 1e-3, steps, record);
}

__attribute__((flatten)) void w2(long steps, double *record) {
    rk4(lorenz, 3, (double[]){1, 1, 1}, 1e-3, steps, record);
}
