//! Atomics on buffers give what they would one by one, however the driver merges them or puts them off.

use swiftlet_tests::*;

const GROUPS: u32 = 96;
const INVOCATIONS: u32 = 64 * GROUPS;

fn kernel(source: &str) -> Shader {
    comp(&format!(
        "#extension GL_EXT_shader_explicit_arithmetic_types : require
        #extension GL_EXT_shader_atomic_int64 : require
        #extension GL_EXT_buffer_reference : require
        layout(local_size_x = 64) in;
        #define ID gl_GlobalInvocationID.x
        uint scramble(uint x) {{ return x * 2654435761u >> 7; }}
        {source}"
    ))
}

fn scramble(x: u32) -> u32 {
    x.wrapping_mul(2654435761) >> 7
}

/// An atomic's name, the type of its words, and what it leaves of two of them, which are sign-extended.
type Combination = (&'static str, &'static str, fn(i64, i64) -> i64);

const COMBINATIONS: [Combination; 9] = [
    ("Add", "int", i64::wrapping_add),
    ("Add", "int64_t", i64::wrapping_add),
    ("And", "int64_t", |a, b| a & b),
    ("Or", "int", |a, b| a | b),
    ("Xor", "int", |a, b| a ^ b),
    ("Min", "int", i64::min),
    ("Max", "int64_t", i64::max),
    ("Min", "uint64_t", |a, b| (a as u64).min(b as u64) as i64),
    ("Max", "uint", |a, b| (a as u64).max(b as u64) as i64),
];

#[test]
fn atomics_without_results_all_reach_the_buffer() {
    // More words than a worker keeps to itself, and not a whole number of vectors.
    const WORDS: usize = 20_001;
    on_each_back_end(|| {
        let gpu = Gpu::new();
        for (name, ty, combine) in COMBINATIONS {
            let shader = kernel(&format!(
                "layout(binding = 0) buffer Words {{ {ty} words[]; }};
                void main() {{
                    {ty} value = {ty}(int(scramble(ID) << 7));
                    uint range = gl_WorkGroupID.x % 3 == 0 ? 21000 : 300;
                    if (ID % 5 != 0) atomic{name}(words[scramble(ID) % range], value);
                    atomic{name}(words[gl_WorkGroupID.x], value);
                }}"
            ));
            let value = |id: u32| i64::from((scramble(id) << 7) as i32);
            let before: Vec<i64> = (0..WORDS as u32).map(|index| value(index + 77)).collect();
            let mut after = before.clone();
            for id in 0..INVOCATIONS {
                let range = if id / 64 % 3 == 0 { 21000 } else { 300 };
                let scattered = (id % 5 != 0).then_some(scramble(id) % range);
                for index in scattered.into_iter().chain([id / 64]) {
                    if let Some(word) = after.get_mut(index as usize) {
                        *word = combine(*word, value(id));
                    }
                }
            }
            let bytes = if ty.contains("64") { 8 } else { 4 };
            let in_memory = |words: &[i64]| -> Vec<u8> {
                let bytes_of = |word: &i64| word.to_le_bytes().into_iter().take(bytes);
                words.iter().flat_map(bytes_of).collect()
            };
            let buffer = gpu.buffer(&in_memory(&before));
            gpu.run_compute(&shader, &[buffer.storage()], [GROUPS, 1, 1]);
            assert!(buffer.read::<u8>() == in_memory(&after), "atomic{name} on {ty}");
        }
    });
}

#[test]
fn what_follows_an_atomic_sees_it() {
    let gpu = Gpu::new();
    for (body, expected) in [
        ("atomicAdd(words[ID], 5); seen[ID] = words[ID];", 5),
        ("atomicAdd(words[ID], 5); seen[ID] = alias[ID];", 5),
        ("atomicAdd(words[ID], 5); seen[ID] = pointer.at[ID];", 5),
        ("atomicAdd(words[ID], 5); seen[ID] = atomicAdd(words[ID], 1);", 5),
        ("atomicAdd(words[ID], 5); barrier(); seen[ID] = alias[ID ^ 63];", 5),
        (
            "atomicAdd(words[ID], 5); atomicXor(alias[ID], 4); seen[ID] = alias[ID];",
            1,
        ),
        (
            "for (uint i = 0; i < turns; i++) { seen[ID] = alias[ID]; atomicAdd(words[ID], 5); }",
            10,
        ),
    ] {
        let shader = kernel(&format!(
            "layout(binding = 0) buffer Words {{ uint words[]; }};
            layout(binding = 1) buffer Alias {{ uint alias[]; }};
            layout(binding = 2) buffer Seen {{ uint seen[]; }};
            layout(buffer_reference) buffer Pointer {{ uint at[]; }};
            layout(binding = 3) uniform Given {{ Pointer pointer; uint turns; }};
            void main() {{ {body} }}"
        ));
        let words = gpu.zeroed(512);
        let seen = gpu.zeroed(512);
        let given = gpu.buffer(&[words.address(), 3]);
        let bindings = [words.storage(), words.storage(), seen.storage(), given.uniform()];
        gpu.run_compute(&shader, &bindings, [2, 1, 1]);
        assert_eq!(seen.read::<u32>(), [expected; 128], "{body}");
    }
}

#[test]
fn lanes_on_one_word_get_ranges_that_neither_overlap_nor_leave_gaps() {
    on_each_back_end(|| {
        let gpu = Gpu::new();
        let counters = gpu.zeroed(16);
        let starts = gpu.zeroed(4 * INVOCATIONS as usize);
        // One counter for all; one that is chosen at run time, alike for most neighbours; and the same by pointer.
        for (counter, choices) in [
            ("counters[0]", 1),
            ("counters[ID / 100 % 4]", 4),
            ("pointer.at[ID / 100 % 4]", 4),
        ] {
            for (amount, cycle) in [("1", 1), ("1 + ID % 3", 3)] {
                let shader = kernel(&format!(
                    "layout(binding = 0) buffer Counters {{ uint counters[]; }};
                    layout(binding = 1) buffer Starts {{ uint starts[]; }};
                    layout(buffer_reference) buffer Pointer {{ uint at[]; }};
                    layout(binding = 2) uniform Given {{ Pointer pointer; }};
                    void main() {{ if (scramble(ID) % 4 != 0) starts[ID] = atomicAdd({counter}, {amount}); }}"
                ));
                counters.write(&[0u32; 4]);
                let given = gpu.buffer(&[counters.address()]);
                let bindings = [counters.storage(), starts.storage(), given.uniform()];
                gpu.run_compute(&shader, &bindings, [GROUPS, 1, 1]);
                let starts = starts.read::<u32>();
                let mut ids: Vec<u32> = (0..INVOCATIONS).filter(|&id| !scramble(id).is_multiple_of(4)).collect();
                ids.sort_by_key(|&id| starts[id as usize]);
                let mut ends = [0; 4];
                for id in ids {
                    let end = &mut ends[(id / 100 % choices) as usize];
                    assert_eq!(starts[id as usize], *end, "{counter} by {amount}");
                    *end += 1 + id % cycle;
                }
                assert_eq!(counters.read::<u32>(), ends, "{counter} by {amount}");
            }
        }
    });
}

#[test]
fn an_atomic_that_changes_nothing_still_gives_the_old_value() {
    let gpu = Gpu::new();
    let shader = kernel(
        "layout(binding = 0) buffer Words { uint words[]; };
        layout(binding = 1) buffer Old { uint old[]; };
        void main() { old[ID] = atomicMax(words[ID], 100); }",
    );
    let before: Vec<u32> = (0..128).map(|id| scramble(id) % 200).collect();
    let words = gpu.buffer(&before);
    let old = gpu.zeroed(512);
    gpu.run_compute(&shader, &[words.storage(), old.storage()], [2, 1, 1]);
    assert_eq!(old.read::<u32>(), before);
    assert_eq!(
        words.read::<u32>(),
        Vec::from_iter(before.iter().map(|&word| word.max(100)))
    );
}
