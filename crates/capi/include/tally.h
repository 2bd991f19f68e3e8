/* Loads and scores Tallyboost models. Generated from src/lib.rs by the crate's tests. */

#ifndef TALLY_H
#define TALLY_H

#include <stddef.h>
#include <stdint.h>

/**
 * A kind of input: no value.
 */
#define TALLY_MISSING 0

/**
 * A kind of input: `number`. NaN is missing.
 */
#define TALLY_NUMBER 1

/**
 * A kind of input: `integer`.
 */
#define TALLY_INTEGER 2

/**
 * A kind of input: true unless `integer` is 0.
 */
#define TALLY_BOOLEAN 3

/**
 * A kind of input: `text`, such as a category, a sentence or a time in ISO 8601.
 */
#define TALLY_TEXT 4

/**
 * A flag: gives margins, which are not transformed.
 */
#define TALLY_MARGIN 1

/**
 * A flag: does without the offset and exposure, so that expected counts become rates.
 */
#define TALLY_NO_OFFSET 2

/**
 * The outcome of a call. `tally_message` has the details.
 */
typedef enum TallyStatus {
  /**
   * It worked.
   */
  TALLY_STATUS_OK = 0,
  /**
   * A pointer is null, text is not UTF-8, a flag or kind is unknown, or there is too little room.
   */
  TALLY_STATUS_BAD_ARGUMENT = 1,
  /**
   * The file cannot be read.
   */
  TALLY_STATUS_BAD_FILE = 2,
  /**
   * The bytes are not a complete and valid model that this release can read.
   */
  TALLY_STATUS_BAD_MODEL = 3,
  /**
   * An input is absent, is given twice, or does not fit its column.
   */
  TALLY_STATUS_BAD_INPUT = 4,
  /**
   * A fault in this library. The model is still good to use.
   */
  TALLY_STATUS_INTERNAL = 5,
} TallyStatus;

/**
 * A model. It never changes, and any number of threads may use it at once.
 */
typedef struct TallyModel TallyModel;

/**
 * One column's value in a row. Only the field that `kind` names is read.
 */
typedef struct TallyInput {
  /**
   * The value of a `TALLY_NUMBER`.
   */
  double number;
  /**
   * The value of a `TALLY_INTEGER` or `TALLY_BOOLEAN`.
   */
  int64_t integer;
  /**
   * The value of a `TALLY_TEXT`, in UTF-8.
   */
  const char *text;
  /**
   * The column's name, in UTF-8.
   */
  const char *name;
  /**
   * `TALLY_MISSING`, `TALLY_NUMBER`, `TALLY_INTEGER`, `TALLY_BOOLEAN` or `TALLY_TEXT`.
   */
  uint32_t kind;
} TallyInput;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/**
 * What went wrong in this thread's last call that gave a `TallyStatus`. If that worked, these are its
 * warnings, such as of an unknown category, a line each. It is never null, and lasts until the next such call.
 */
const char *tally_message(void);

/**
 * Reads a model file, `.tally` or `.json`, into `*model`. On failure that is null.
 *
 * # Safety
 * `path` ends in a zero byte, and `model` can be written.
 */
enum TallyStatus tally_model_load(const char *path, struct TallyModel **model);

/**
 * As `tally_model_load`, from the file's content. The bytes are not needed afterwards.
 *
 * # Safety
 * `bytes` points to `length` bytes, and `model` can be written.
 */
enum TallyStatus tally_model_from_bytes(const uint8_t *bytes,
                                        size_t length,
                                        struct TallyModel **model);

/**
 * Frees a model, or does nothing with null.
 *
 * # Safety
 * The model is not in use, and has not been freed.
 */
void tally_model_free(struct TallyModel *model);

/**
 * An input's name, or null after the last. The features come first, then any offset and exposure.
 * It lasts as long as the model.
 */
const char *tally_input_name(const struct TallyModel *model, size_t index);

/**
 * A class's label, in the order of the probabilities, or null after the last. It lasts as long as the model.
 */
const char *tally_class_name(const struct TallyModel *model,
                             size_t index);

/**
 * How many numbers a row gets with these flags. With two classes it is one: the second's probability.
 */
size_t tally_prediction_width(const struct TallyModel *model,
                              uint32_t flags);

/**
 * Scores one row into `predictions`, which has `room` for at least `tally_prediction_width` numbers.
 * The inputs may come in any order, and those that the model does not have are ignored.
 *
 * # Safety
 * `inputs` points to `count` inputs whose strings end in a zero byte, and `predictions` to `room` numbers.
 */
enum TallyStatus tally_predict(const struct TallyModel *model,
                               const struct TallyInput *inputs,
                               size_t count,
                               uint32_t flags,
                               double *predictions,
                               size_t room);

/**
 * Scores rows of `width` numbers each, in the order of `tally_input_name`, and writes their predictions
 * row by row. NaN is missing. A model with text among its inputs needs `tally_predict`.
 *
 * # Safety
 * `values` points to `rows * width` numbers, and `predictions` to `room` numbers.
 */
enum TallyStatus tally_predict_matrix(const struct TallyModel *model,
                                      const double *values,
                                      size_t rows,
                                      size_t width,
                                      uint32_t flags,
                                      double *predictions,
                                      size_t room);

/**
 * Gives null if there is not that much.
 */
uint8_t *tally_allocate(size_t bytes);

/**
 * # Safety
 * `tally_allocate` gave `start` for this many bytes.
 */
void tally_release(uint8_t *start, size_t bytes);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* TALLY_H */
