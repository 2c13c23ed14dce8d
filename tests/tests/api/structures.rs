//! Whole structures that each lane loads and stores at a place of its own, through buffers and through pointers.

use swiftlet_tests::*;

const COUNT: usize = 128;

#[test]
fn structures_of_every_size_are_moved_by_the_active_lanes_alone() {
    on_each_back_end(|| {
        let gpu = Gpu::new();
        for words in [1, 2, 3, 4, 7, 12] {
            let shader = comp(&format!(
                "#extension GL_EXT_buffer_reference : require
                layout(local_size_x = 64) in;
                struct Record {{ uint at[{words}]; }};
                layout(buffer_reference, buffer_reference_align = 4) buffer Records {{ Record all[]; }};
                layout(binding = 0) buffer From {{ Record from[]; }};
                layout(binding = 1) buffer To {{ Record to[]; }};
                layout(binding = 2) uniform Given {{ Records source, target; uint factor, skipped; }};
                void main() {{
                    uint id = gl_GlobalInvocationID.x;
                    if (id % 3 == skipped) return;
                    uint place = id * factor % {COUNT};
                    to[place] = source.all[id];
                    target.all[id] = from[place];
                    target.all[{COUNT} + place] = source.all[place / 16];
                }}"
            ));
            let record = |index: usize| (0..words).map(move |word| (1 + index * 100 + word) as u32);
            let from = gpu.buffer(&Vec::from_iter((0..COUNT).flat_map(record)));
            let to = gpu.zeroed(4 * COUNT * words);
            let target = gpu.zeroed(8 * COUNT * words);
            let given = gpu.zeroed(32);
            let pipeline = gpu.compute(&shader, gpu.bindings(&[from.storage(), to.storage(), given.uniform()]));
            for (factor, skipped) in [(1, 3), (1, 0), (37, 3), (37, 1)] {
                let mut expected = vec![0; 3 * COUNT * words];
                to.write(&expected[..COUNT * words]);
                target.write(&expected[COUNT * words..]);
                for id in (0..COUNT).filter(|id| id % 3 != skipped) {
                    let place = id * factor % COUNT;
                    for (at, index) in [(place, id), (COUNT + id, place), (2 * COUNT + place, place / 16)] {
                        expected.splice(at * words..(at + 1) * words, record(index));
                    }
                }
                given.write(&[from.address(), target.address(), (factor | skipped << 32) as u64]);
                gpu.submit(|cmd| cmd.bind(pipeline).dispatch([2, 1, 1]));
                let found = [to.read::<u32>(), target.read()].concat();
                assert_eq!(found, expected, "{words} words, {factor} apart, skipping {skipped}");
            }
        }
    });
}

#[test]
fn lanes_at_the_end_of_their_lists_follow_no_pointer() {
    on_each_back_end(|| {
        let shader = comp(
            "#extension GL_EXT_buffer_reference : require
            #extension GL_EXT_shader_explicit_arithmetic_types : require
            layout(local_size_x = 64) in;
            layout(buffer_reference) buffer Link;
            layout(buffer_reference, buffer_reference_align = 16) buffer Link { Link next; uint value; };
            layout(binding = 0) buffer Heads { Link heads[]; };
            layout(binding = 1) buffer Sums { uint sums[]; };
            void main() {
                uint sum = 0;
                for (Link link = heads[gl_GlobalInvocationID.x]; uint64_t(link) != 0; link = link.next) sum += link.value;
                sums[gl_GlobalInvocationID.x] = sum;
            }",
        );
        let gpu = Gpu::new();
        let links = gpu.zeroed(16 * COUNT);
        // Link 0 stands for the end, and each other one leads to that with half its number.
        let address = |link: u64| if link == 0 { 0 } else { links.address() + 16 * link };
        let numbers = || 0..COUNT as u64;
        links.write(&Vec::from_iter(numbers().flat_map(|link| [address(link / 2), link])));
        let heads = gpu.buffer(&Vec::from_iter(numbers().map(|id| address(id * 37 % COUNT as u64))));
        let sums = gpu.zeroed(4 * COUNT);
        gpu.run_compute(&shader, &[heads.storage(), sums.storage()], [2, 1, 1]);
        let sum = |id: u64| (0..8).map(|halvings| (id * 37 % COUNT as u64) as u32 >> halvings).sum();
        assert_eq!(sums.read::<u32>(), numbers().map(sum).collect::<Vec<u32>>());
    });
}
