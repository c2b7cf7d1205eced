/* Gauss-Jordan elimination on the rows of [matrix | right]. If that is singular, it gives NaN. */
static void cbd_solve(long rows, long width, double *table)
{
    for (long k = 0; k < rows; k++) {
        double *const unit = table + k * width, *best = unit, largest = -1;
        for (double *row = unit; row < table + rows * width; row += width)
            if (fabs(row[k]) > largest) largest = fabs(row[k]), best = row;
        const double pivot = largest > 0 ? best[k] : NAN;
        for (long j = 0; j < width; j++) {
            const double scaled = best[j] / pivot;
            best[j] = unit[j];
            unit[j] = scaled;
        }
        for (double *row = table; row < table + rows * width; row += width) {
            const double factor = row[k];
            for (long j = 0; j < width && row != unit; j++) row[j] -= factor * unit[j];
        }
    }
}
