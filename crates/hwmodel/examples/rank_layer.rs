//! Ranks the blockings of a convolution without a trained model.
//!
//! ```text
//! cargo run -p tallyboost-hwmodel --example rank_layer -- [LAYER] [DEVICE] [TYPES] [PASS]
//! ```

use std::process::ExitCode;

use hwmodel::conv::Space;
use hwmodel::{ConvProblem, Device, Error};

fn argument(position: usize, default: &str) -> String {
    std::env::args().nth(position).unwrap_or_else(|| default.to_owned())
}

fn run() -> Result<(), Error> {
    let layer: ConvProblem = argument(1, "mb50ic64ih56oc64kh3ph1").parse()?;
    let device: Device = argument(2, "arc-b580").parse()?;
    let (types, pass) = (argument(3, "f16").parse()?, argument(4, "fwd").parse()?);
    let space = Space::new(device, &layer, pass, types)?;
    let ranked = space.rank_by_estimate()?;

    let [b, m, n, k] = space.shape().bmnk().into_array();
    println!("{layer} on {device}: b={b} m={m} n={n} k={k}, with {}", space.hardware().fma());
    println!("{} blockings, assuming {}.", ranked.len(), Space::ASSUMPTIONS);
    println!("Scores are analytical estimates, not measurements.\n");
    println!("score  padding  registers  waves filled  blocking");
    for entry in ranked.iter().take(10) {
        let blocking = entry.analysis.kernel.blocking;
        let registers = space.registers(&blocking);
        println!(
            "{:.3}  {:6.1}%  {:5}/{}  {:11.1}%  {blocking}",
            entry.score,
            100.0 * (1.0 - entry.analysis.padding_efficiency),
            registers.needed,
            registers.available,
            100.0 * entry.analysis.occupancy.wave_utilization,
        );
    }
    Ok(())
}

fn main() -> ExitCode {
    run()
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
