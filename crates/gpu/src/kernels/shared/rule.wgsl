// Which rows go left. The kernel declares `records` and `sets`.

struct Rule {
    // Where the feature is in a row's record.
    word: u32, shift: u32, bits: u32,
    last_left_bin: u32, missing_left: u32,
    // For categories, the first word in `sets` of a bit for each bin; otherwise `NONE`.
    categories: u32,
    // The left child, or `NONE` for a leaf.
    left: u32,
}

fn goes_left(rule: Rule, row: u32) -> bool {
    let bin = extractBits(records[row * args.record_words + rule.word], rule.shift, rule.bits);
    if rule.categories != NONE {
        return extractBits(sets[rule.categories + bin / 32u], bin % 32u, 1u) != 0u;
    }
    return select(bin <= rule.last_left_bin, rule.missing_left != 0u, bin == 0u);
}
