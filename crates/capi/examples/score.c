/* Scores rows from standard input: score MODEL < rows.csv
 *
 * The first line names the columns. Cells are split at commas, and cannot be quoted. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tally.h"

enum { LONGEST_LINE = 65536, MOST_COLUMNS = 1024 };

static size_t split(char *line, char **cells) {
    size_t count = 0;
    line[strcspn(line, "\r\n")] = '\0';
    while (line && count < MOST_COLUMNS) {
        cells[count++] = line;
        if ((line = strchr(line, ','))) *line++ = '\0';
    }
    return count;
}

static TallyInput input(const char *name, const char *cell) {
    char *end;
    double number = strtod(cell, &end);
    if (*cell == '\0') return (TallyInput){.name = name, .kind = TALLY_MISSING};
    if (*end == '\0') return (TallyInput){.name = name, .kind = TALLY_NUMBER, .number = number};
    return (TallyInput){.name = name, .kind = TALLY_TEXT, .text = cell};
}

int main(int argc, char **argv) {
    static char header[LONGEST_LINE], line[LONGEST_LINE], *names[MOST_COLUMNS], *cells[MOST_COLUMNS];
    static TallyInput inputs[MOST_COLUMNS];

    TallyModel *model;
    TallyStatus status = tally_model_load(argc == 2 ? argv[1] : NULL, &model);
    size_t width = tally_prediction_width(model, 0);
    double *predictions = calloc(width, sizeof *predictions);
    size_t columns = fgets(header, sizeof header, stdin) ? split(header, names) : 0;

    while (status == TALLY_STATUS_OK && fgets(line, sizeof line, stdin)) {
        size_t count = split(line, cells);
        if (count > columns) count = columns;
        for (size_t i = 0; i < count; i++) inputs[i] = input(names[i], cells[i]);
        status = tally_predict(model, inputs, count, 0, predictions, width);
        if (status != TALLY_STATUS_OK) break;
        if (*tally_message()) fprintf(stderr, "warning: %s\n", tally_message());
        for (size_t i = 0; i < width; i++) printf("%.17g%c", predictions[i], i + 1 < width ? ',' : '\n');
    }
    if (status != TALLY_STATUS_OK) fprintf(stderr, "error: %s\n", tally_message());
    free(predictions);
    tally_model_free(model);
    return (int)status;
}
