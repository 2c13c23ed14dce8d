//! The routine for an image instruction whose descriptors were not known when its shader's routine was generated.

use reactor::Long;

use super::image_code;
use crate::context::ImageRoutineKey;
use crate::routine::RoutineKey;
use crate::sampler::{self, ImageJob, Variant};

impl RoutineKey for ImageRoutineKey {
    type Job = ImageJob;
    const NAME: &str = "image";

    fn lanes(&self) -> usize {
        let (_, lanes) = image_code::decode(self.operation);
        lanes
    }

    fn emit(&self, job: Long, _: Long) -> usize {
        let (operation, _) = image_code::decode(self.operation);
        sampler::emit_routine(
            &Variant {
                operation,
                image: self.image,
                sampler: self.sampler,
            },
            job,
        );
        0
    }
}
