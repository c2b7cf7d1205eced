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
    if (strchr("0123456789+-. \t", ungetc(getchar(), stdin))) return;
    for (size_t column = 0; ${name}_inputs[column]; column++) {
        const char *rest = ${name}_inputs[column];
        while (*rest && getchar() == (unsigned char)*rest) rest++;
        end_cell(!*rest, column);
    }
}

static double read_number(size_t column)
{
    double number = 0;
    end_cell(scanf("%lf", &number) == 1, column);
    return number;
}

