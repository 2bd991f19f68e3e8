// Whether a split's left child has no more rows than its right. `children` counts those of each split in
// each page.
fn left_is_smaller(split: u32) -> bool {
    var rows = vec2(0u);
    for (var page = 0u; page < args.pages; page++) { rows += children[split * args.pages + page]; }
    return rows.x <= rows.y;
}
