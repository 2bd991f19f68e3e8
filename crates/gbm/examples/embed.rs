//! Scores rows with a model that is part of the program, without the code for training.
//!
//! ```sh
//! cargo run -p tallyboost-gbm --no-default-features --example embed
//! ```

use std::error::Error;

use gbm::{Model, PredictOptions, Value};
use ghist::Features;

/// A small model of two classes. Any saved model will do, binary or JSON.
static MODEL: &[u8] = include_bytes!("../tests/saved/v1.model");

fn main() -> Result<(), Box<dyn Error>> {
    let model = Model::from_bytes(MODEL)?;
    let options = PredictOptions::default().without_offsets();

    // One row, with its categories by value. A server would keep the buffer between requests.
    let mut buffer = vec![0.0; model.outputs()];
    let row = [
        Value::Number(1.5),
        Value::Text("東京"),
        Value::Integer(30),
        Value::Missing,
        Value::Number(1.0),
        Value::Number(4.0),
    ];
    println!("one row: {:?}", model.predict_values(&row, options, &mut buffer)?);

    // A batch, with its categories as codes. Its first row is the one above.
    let rows = [[1.5, 2.0, 1.0, f32::NAN, 1.0, 4.0], [-3.0, 0.0, 2.0, 64.0, 0.0, 9.0]];
    let predictions = model.predict(&Features::row_major(rows.as_flattened(), 6)?, options)?;
    for row in predictions.chunks(model.prediction_width(options)) {
        println!("in a batch: {row:?}");
    }
    Ok(())
}
