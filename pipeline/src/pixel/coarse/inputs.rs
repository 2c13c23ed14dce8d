//! What a fragment shader reads where its fragments cover several pixels.

use compiler::ir::{Sampling, SystemValue, Word};
use reactor::{Bool, Float, Int, Long};

use super::FragmentShape;
use crate::lower::{InterpolationPoint, Stage};
use crate::pixel::inputs::Inputs;
use crate::routine::field;

/// The pixels of a block that are in an odd column, and those in an odd row.
const ODD_PIXELS: [u32; 2] = [0xaaaa, 0xcccc];

/// Inputs whose pixel centres stand for the centres of coarse fragments.
pub(super) struct CoarseInputs<'a> {
    pub inputs: Inputs<'a>,
    /// The address of the [`FragmentShape`].
    pub shape: Long,
    /// Of a pixel.
    pub samples: u32,
}

impl CoarseInputs<'_> {
    fn size(&self) -> [Int; 2] {
        [0, 4].map(|offset: usize| field!(self.shape, FragmentShape, size).at(offset).load())
    }

    /// From the centre of the fragment to a sample of one of its pixels, given whether that is the second on each axis.
    fn sample_offset(&self, sample: Int, is_second: [Bool; 2]) -> [Float; 2] {
        let within = self.inputs.sample_offset(sample);
        [0, 1].map(|axis| {
            let half = (self.size()[axis] - 1).to_float_s() * 0.5;
            is_second[axis].select(half, -half) + within[axis]
        })
    }

    /// The centre if all samples are covered or none is, else a covered sample.
    fn centroid_offset(&self) -> [Float; 2] {
        let [width, height] = self.size();
        let covered = |sample: u32| self.inputs.fragments.covered_pixels(sample.into(), self.samples);
        let whole_pixels = (0..self.samples).fold(Int::from(-1), |all, sample| all & covered(sample));
        let is_whole = whole_pixels.count_ones().eq(width * height);
        (0..self.samples).rev().fold([0.0.into(); 2], |offset, sample| {
            let pixels = covered(sample);
            let first_pixel = pixels & -pixels;
            let own = self.sample_offset(sample.into(), ODD_PIXELS.map(|odd| (first_pixel & odd).ne(0)));
            [0, 1].map(|axis| (pixels.ne(0) & !is_whole).select(own[axis], offset[axis]))
        })
    }

    /// Vulkan numbers the samples of a fragment through its pixels, from the last of those to the first.
    fn numbered_sample_offset(&self, number: Int) -> [Float; 2] {
        let [width, height] = self.size();
        let pixel = width * height - 1 - number.div_u(self.samples);
        let is_second = [pixel & 1, pixel >> (width - 1) & 1].map(|place| place.ne(0));
        self.sample_offset(number.rem_u(self.samples), is_second)
    }
}

impl Stage for CoarseInputs<'_> {
    fn system_value(&mut self, value: SystemValue) -> Int {
        match value {
            SystemValue::ShadingRate => field!(self.shape, FragmentShape, code).load(),
            _ => self.inputs.system_value(value),
        }
    }

    fn input(&mut self, word: Word) -> Int {
        match self.inputs.interpolation(word).sampling {
            Sampling::Centroid => self.interpolate(word, InterpolationPoint::Centroid).to_bits(),
            _ => self.inputs.input(word),
        }
    }

    fn input_at(&mut self, vertex: Int, first: Word, index: Int) -> Int {
        self.inputs.input_at(vertex, first, index)
    }

    fn interpolate(&mut self, word: Word, place: InterpolationPoint) -> Float {
        let [width, height] = self.size().map(Int::to_float_s);
        let [x, y] = match place {
            InterpolationPoint::Offset(x, y) => [x * width, y * height],
            // Vulkan asks for the centre then.
            _ if self.samples == 1 => [0.0.into(); 2],
            InterpolationPoint::Centroid => self.centroid_offset(),
            InterpolationPoint::Sample(number) => self.numbered_sample_offset(number),
        };
        self.inputs.interpolate(word, InterpolationPoint::Offset(x, y))
    }

    fn read_attachment(&mut self, index: Option<u32>, is_integer: bool, sample: Option<Int>) -> Option<[Int; 4]> {
        self.inputs.read_attachment(index, is_integer, sample)
    }

    /// The first pixel, since the one at the centre may lie outside the image.
    fn attachment_pixel(&mut self, coordinates: [Int; 2]) -> [Int; 2] {
        [0, 1].map(|axis| coordinates[axis] - (self.size()[axis] - 1))
    }

    fn attachment_layer(&mut self) -> Int {
        self.inputs.attachment_layer()
    }
}
