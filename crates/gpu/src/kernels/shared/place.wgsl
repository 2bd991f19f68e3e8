// Where an invocation is. A dispatch has rows of `DISPATCH_WIDTH` workgroups, and the last row may have
// more than were asked for.

struct Place {
    @builtin(workgroup_id) workgroup: vec3<u32>,
    @builtin(local_invocation_index) thread: u32,
}

fn workgroup_of(place: Place) -> u32 {
    return place.workgroup.y * DISPATCH_WIDTH + place.workgroup.x;
}

// For a kernel with a thread for each item.
fn item_of(place: Place) -> u32 { return workgroup_of(place) * THREADS + place.thread; }
