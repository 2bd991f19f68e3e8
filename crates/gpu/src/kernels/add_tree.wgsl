// Adds the value of each row's node to its margins. The values of one output follow those of another.

struct Args { rows: u32, first_output: u32, outputs: u32 }

@group(0) @binding(0) var<uniform> args: Args;
@group(0) @binding(1) var<storage> values: array<Float>;
@group(0) @binding(2) var<storage> row_nodes: array<u32>;
@group(0) @binding(3) var<storage, read_write> margins: array<Float>;

@compute @workgroup_size(THREADS)
fn main(place: Place) {
    let row = item_of(place);
    if row >= args.rows { return; }
    let nodes = arrayLength(&values) / args.outputs;
    for (var i = 0u; i < args.outputs; i++) {
        let at = (args.first_output + i) * args.rows + row;
        margins[at] = add(margins[at], values[i * nodes + row_nodes[row]]);
    }
}
