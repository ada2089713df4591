// Copies or fills evenly spaced runs of bytes. An invocation owns whole words of the target.

struct Transfer {
    // Where the first run starts in each binding, and how far apart the runs are.
    source_start: u32,
    source_stride: u32,
    target_start: u32,
    target_stride: u32,
    count: u32,
    len: u32,
    // What a fill repeats, from the start of the binding on.
    pattern: vec2<u32>,
    is_fill: u32,
    // 4 if all the runs are whole words, and otherwise 1.
    step: u32,
}

@group(0) @binding(0) var<storage, read_write> sources: array<u32>;
@group(0) @binding(1) var<storage, read_write> targets: array<u32>;
@group(0) @binding(2) var<uniform> it: Transfer;

@compute @workgroup_size(128)
fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) grid: vec3<u32>) {
    let index = id.y * grid.x * 128 + id.x;
    if index >= arrayLength(&targets) {
        return;
    }
    let ones = select(0xFFu, 0xFFFFFFFFu, it.step == 4);
    var mask = 0u;
    var bits = 0u;
    for (var byte = 0u; byte < 4; byte += it.step) {
        let position = 4 * index + byte - it.target_start;
        let run = position / it.target_stride;
        let along = position % it.target_stride;
        if 4 * index + byte >= it.target_start && run < it.count && along < it.len {
            var piece = it.pattern[index % 2] >> (8 * byte);
            if it.is_fill == 0 {
                let source = it.source_start + run * it.source_stride + along;
                piece = sources[source / 4] >> (8 * (source % 4));
            }
            mask |= ones << (8 * byte);
            bits |= (piece & ones) << (8 * byte);
        }
    }
    if mask != 0 {
        targets[index] = (targets[index] & ~mask) | bits;
    }
}
