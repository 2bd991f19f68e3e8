//! Trains on plain arrays with a monotone constraint and early stopping, then saves and scores.

use std::ops::ControlFlow;

use exact::Draws;
use gbm::{Dataset, Examples, Model, Params, PredictOptions, Trainer};
use ghist::{Features, Field, Kind, Schema};

/// Rows of a flat's area and floor, and its rent.
fn flats(rows: u64, seed: u64) -> (Vec<f64>, Vec<f64>) {
    let (mut features, mut rents) = (Vec::new(), Vec::new());
    for row in 0..rows {
        let [area, floor, noise] = [0, 1, 2].map(|key| Draws::new(seed).key(key).unit(row));
        let (area, floor) = (20.0 + 100.0 * area, (10.0 * floor).floor());
        features.extend([area, floor]);
        rents.push(12.0 * area + 40.0 * floor.sqrt() + 200.0 * noise);
    }
    (features, rents)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let schema = Schema::new(["area", "floor"].map(|name| Field::new(name, Kind::Number)).into());
    let ((x, y), (held_x, held_y)) = (flats(5000, 1), flats(1000, 2));

    let mut params = Params::default();
    (params.rounds, params.early_stopping_rounds) = (1000, 10);
    params.set("monotone_constraints", "area=+1")?;

    let examples = Examples::new(Features::row_major(&x, 2)?, &y);
    let mut trainer = Trainer::new(&Dataset::new(schema, &[examples], params.max_bin)?, &params)?;
    trainer.validate_on("held", Examples::new(Features::row_major(&held_x, 2)?, &held_y), &[])?;
    let model = trainer.run(|trainer| {
        let scores = &trainer.curves()[0].scores;
        if scores.len() % 20 == 0 {
            println!("round {}: rmse {:.1}", scores.len(), scores[scores.len() - 1]);
        }
        ControlFlow::Continue(())
    })?;

    let model = Model::from_bytes(&model.to_bytes())?;
    let rent = model.predict(&Features::row_major(&[70.0, 4.0], 2)?, PredictOptions::default())?;
    println!("{} rounds kept; 70 m² on floor 4 rents for {:.0}", model.rounds(), rent[0]);
    Ok(())
}
