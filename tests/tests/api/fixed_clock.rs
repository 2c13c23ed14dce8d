//! `SWIFTLET_CLOCK=fixed`: the times that a device gives follow from the program's calls alone.

use ash::khr;
use swiftlet_tests::*;

const FIXED: (&str, &str) = ("SWIFTLET_CLOCK", "fixed");

#[test]
fn timestamps_lie_between_the_readings_around_their_submission() {
    child(&[FIXED], || {
        let gpu = Gpu::new();
        let clocks = gpu.extension(khr::calibrated_timestamps::Device::new);
        let now = || {
            let info = vk::CalibratedTimestampInfoKHR::default().time_domain(vk::TimeDomainKHR::DEVICE);
            // SAFETY: every device has this time domain.
            unsafe { clocks.get_calibrated_timestamps(&[info]) }.unwrap().0[0]
        };
        assert_eq!(now(), 1_000_001_000);
        // Each of these is a submission, of one millisecond.
        let queries = [(); 2].map(|()| gpu.query(vk::QueryType::TIMESTAMP, Default::default()));
        assert_eq!(now(), 1_002_002_000);
        gpu.submit(|cmd| {
            for query in queries {
                // SAFETY: recording, and the query has been reset.
                unsafe {
                    (cmd.device).cmd_write_timestamp(cmd.raw, vk::PipelineStageFlags::ALL_COMMANDS, query.pool, 0)
                };
            }
        });
        let stamps = queries.map(|query| query.results());
        assert_eq!(
            (stamps, now()),
            ([Some([1_002_003_000]), Some([1_002_004_000])], 1_003_003_000)
        );
    });
}

#[test]
fn a_shader_clock_counts_the_readings_of_its_own_invocation() {
    child(&[FIXED, ("SWIFTLET_THREADS", "3")], || {
        let source = "#version 460
            #extension GL_ARB_gpu_shader_int64 : require
            #extension GL_ARB_shader_clock : require
            #extension GL_EXT_shader_realtime_clock : require
            layout(local_size_x = 40) in;
            layout(binding = 0) buffer B { uint times[]; };
            void main() {
                uint64_t end = clockARB() + 1000 * (gl_LocalInvocationIndex + 1);
                while (clockRealtimeEXT() < end) {}
                barrier();
                times[gl_GlobalInvocationID.x] = clock2x32ARB().x;
            }";
        let gpu = Gpu::new();
        let times = gpu.zeroed(4 * 120);
        let shader = glslang(vk::ShaderStageFlags::COMPUTE, source, &["--target-env", "vulkan1.3"]);
        gpu.run_compute(&shader, &[times.storage()], [3, 1, 1]);
        assert_eq!(
            times.read::<u32>(),
            Vec::from_iter((0..120).map(|index| 1000 * (index % 40 + 3)))
        );
    });
}
