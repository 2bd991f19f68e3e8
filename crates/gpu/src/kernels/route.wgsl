// Notes the node that each row ends in. Walking the tree reads and writes the rows in order, which the
// partition does not.

struct Args { rows: u32, record_words: u32 }

@group(0) @binding(0) var<uniform> args: Args;
@group(0) @binding(1) var<storage> rules: array<Rule>;
@group(0) @binding(2) var<storage> sets: array<u32>;
@group(0) @binding(3) var<storage> records: array<u32>;
@group(0) @binding(4) var<storage, read_write> row_nodes: array<u32>;

@compute @workgroup_size(THREADS)
fn main(place: Place) {
    let row = item_of(place);
    if row >= args.rows { return; }
    var node = 0u;
    while rules[node].left != NONE { node = rules[node].left + u32(!goes_left(rules[node], row)); }
    row_nodes[row] = node;
}
