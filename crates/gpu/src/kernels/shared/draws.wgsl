// A twin of `exact::Draws::unit`.
fn unit_draw(state: u64, item: u64) -> Float {
    var x = state + item * 0x9e3779b97f4a7c15lu;
    x = (x ^ (x >> 30u)) * 0xbf58476d1ce4e5b9lu;
    x = (x ^ (x >> 27u)) * 0x94d049bb133111eblu;
    return nearest(0lu, (x ^ (x >> 31u)) >> 11u, -53);
}
