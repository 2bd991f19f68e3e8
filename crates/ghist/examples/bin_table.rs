//! Fits cuts to a small table, saves them, and bins new rows with the saved cuts.

use ghist::{BinIndex, Cuts, Features, Schema};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let squares: Vec<f32> = (0..1000).flat_map(|i| [(i * i) as f32, (i % 3) as f32]).collect();
    let cuts = Cuts::fit(&Schema::numeric(2), &[Features::row_major(&squares, 2)?], 5)?;
    let saved = postcard::to_stdvec(&cuts)?;

    let cuts: Cuts = postcard::from_bytes(&saved)?;
    let new_rows = [10.0, 2.0, 600_000.0, f64::NAN];
    let index = BinIndex::new(&Features::row_major(&new_rows, 2)?, &cuts)?;
    for (feature, of) in cuts.features().iter().enumerate() {
        let column = index.column(feature).ok_or("the feature is constant")?;
        let bins = [0, 1].map(|row| column.bin(row));
        println!("feature {feature}: thresholds {:?}, new rows in bins {bins:?}", of.thresholds());
    }
    Ok(())
}
