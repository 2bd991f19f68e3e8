// Sums the gradients and Hessians of each node's rows on a fine grid, and counts them.

const LOCAL_TOTALS = 2048u;

struct Args { powers: vec2<i32>, rows: u32 }

@group(0) @binding(0) var<uniform> args: Args;
@group(0) @binding(2) var<storage> gradients: array<Float>;
@group(0) @binding(3) var<storage> row_nodes: array<u32>;

@compute @workgroup_size(THREADS)
fn main(place: Place) {
    begin_totals(place);
    for (var row = first_summed_row(place); row < summed_rows_end(place); row += THREADS) {
        let hess = gradients[args.rows + row];
        if is_negative(hess) { continue; }
        let scaled = in_units(gradients[row], hess, args.powers, 3u * LIMB_BITS);
        let first = 3u * row_nodes[row];
        add_total(first, rounded(scaled.x));
        add_total(first + 1u, rounded(scaled.y));
        add_total(first + 2u, 1li);
    }
    end_totals(place);
}
