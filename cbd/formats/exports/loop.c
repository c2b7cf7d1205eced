/* z = gain z + offset, from rows of [gain | offset]. If that is singular or nearly so, z is NaN. */
static void cbd_solve_loop(long n, const double *rows, double *z)
{
    const long width = 2 * n + 1;
    double table[$most * (2 * $most + 1)]; /* [I - gain | I | offset], then [I | inverse | z] */
    double condition = 0; /* how far the loop magnifies its rounding errors */
    for (long i = 0; i < n; i++) {
        for (long j = 0; j < n; j++) {
            table[i * width + j] = (i == j) - rows[i * (n + 1) + j];
            table[i * width + n + j] = i == j;
        }
        table[i * width + 2 * n] = rows[i * (n + 1) + n];
    }
    cbd_solve(n, width, table);
    for (long i = 0; i < n; i++)
        for (long j = 0; j < n; j++)
            condition += fabs(table[j * width + n + i]) * ((i == j) + fabs(rows[i * (n + 1) + j]));
    for (long i = 0; i < n; i++) z[i] = condition < $singular ? table[i * width + 2 * n] : NAN;
}
