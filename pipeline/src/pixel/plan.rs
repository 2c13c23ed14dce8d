//! Decides how the fragments of a draw are processed: where the tests run, and whether shading can wait.

use ash::vk;
use compiler::ir::{Sampling, ShaderInfo, SystemValue, Usage, Word};
use smallvec::SmallVec;

use super::output::ColorOutput;
use crate::lower::ShaderKey;
use crate::raster::Shape;
use crate::raster::depth_stencil::Tests;
use crate::raster::early::EarlyKey;
use crate::raster::scan::{Samples, ScanKey};
use crate::raster::tile::Planes;
use crate::state::{AttachmentMap, GraphicsState, MAX_COLOR_ATTACHMENTS};

/// The number of the depth attachment, after the colour attachments.
pub const DEPTH: usize = MAX_COLOR_ATTACHMENTS;
/// The number of the stencil attachment.
pub const STENCIL: usize = DEPTH + 1;
/// The number of attachments.
pub const ATTACHMENTS: usize = STENCIL + 1;

/// What is rasterised.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Figure {
    Point,
    Line,
    /// A line whose coverage goes into alpha.
    SmoothLine,
    Triangle,
}

/// What a plan is made from.
pub struct Request<'a> {
    pub shader: Option<&'a ShaderInfo>,
    pub state: &'a GraphicsState,
    pub attachments: &'a [Option<Planes>; ATTACHMENTS],
    pub samples: Samples,
    pub figure: Figure,
    /// Whether flat inputs come from vertex 2, rather than vertex 0.
    pub provoking_last: bool,
    /// Whether vertices hold the primitive id.
    pub id_in_vertices: bool,
    /// Whether a query counts samples or fragment invocations.
    pub counted: bool,
}

/// Where the depth and stencil tests run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Timing {
    /// In a routine of their own, right after the scan.
    InScan,
    BeforeShader,
    AfterShader,
}

/// All that the code of a pixel routine depends on, apart from its shader.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PixelState {
    pub(super) samples: Samples,
    pub(super) figure: Figure,
    pub(super) provoking_last: bool,
    pub(super) id_in_vertices: bool,
    pub(super) per_sample: bool,
    pub(super) alpha_to_coverage: bool,
    pub(super) alpha_to_one: bool,
    pub(super) timing: Timing,
    /// Those that have not run after the scan.
    pub(super) tests: Tests,
    pub(super) counted: bool,
    pub(super) targets: SmallVec<[ColorOutput; 2]>,
    /// The input attachments that are in the tile, by index.
    pub(super) inputs: SmallVec<[(u8, Planes); 2]>,
}

/// All that the code of a pixel routine depends on.
#[derive(Hash)]
pub struct PixelKey<'a> {
    pub shader: Option<ShaderKey<'a>>,
    pub state: PixelState,
}

/// How the order of a draw's shading matters. A tile shades what it can as late as it can, to skip what gets hidden.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Replaces all colours of each sample that it covers, and does nothing else.
    Opaque,
    /// Changes only the colours of the samples that it covers.
    Translucent,
    /// Must be shaded before anything later is scanned.
    Immediate,
}

/// How the fragments of a draw are processed.
pub struct Plan {
    pub scan: ScanKey,
    pub early: Option<EarlyKey>,
    /// `None` if the early tests are all that the draw does.
    pub pixel: Option<PixelState>,
    pub order: Order,
    pub timing: Timing,
    /// Early and late together.
    pub tests: Tests,
    /// A bit for each attachment that is touched.
    pub uses: u16,
    /// A bit for each attachment that may change.
    pub writes: u16,
}

impl Plan {
    /// Plans the fragments of a draw.
    pub fn new(request: &Request) -> Self {
        let none = ShaderInfo::default();
        let info = request.shader.unwrap_or(&none);
        let state = request.state;
        let attachments = request.attachments;
        let usage = info.usage;
        let multisampled = request.samples.count > 1;
        let colors = (0..MAX_COLOR_ATTACHMENTS).filter(|&index| attachments[index].is_some());
        let targets: SmallVec<[ColorOutput; 2]> = colors
            .clone()
            .filter_map(|index| ColorOutput::new(index, attachments[index]?, info, state))
            .collect();
        let inputs = tile_inputs(request, usage);

        let tests = Tests::new(state, attachments[DEPTH], attachments[STENCIL]);
        let alpha_to_coverage = state.multisample.alpha_to_coverage && info.outputs.contains(Word::location(0, 3));
        let kills = usage.contains(Usage::DISCARD) || alpha_to_coverage || info.outputs.contains(Word::SAMPLE_MASK);
        let exports = [Word::FRAG_DEPTH, Word::STENCIL_REF].map(|word| info.outputs.contains(word));
        let replaces = (0..2).any(|aspect| exports[aspect] && tests.reads()[aspect]);
        let effects = usage.intersects(Usage::SIDE_EFFECTS | Usage::INTERLOCK);
        let reads_tests = inputs.iter().any(|&(_, attachment)| attachment >= DEPTH);
        let sees_coverage = info.reads(SystemValue::SampleMask) && multisampled && !info.fragment.post_depth_coverage;
        let tested = tests != Tests::default();
        let timing = if info.fragment.early_tests {
            if tested && (sees_coverage || reads_tests) {
                Timing::BeforeShader
            } else {
                Timing::InScan
            }
        } else if (kills && (request.counted || tests.writes().contains(&true)))
            || (tested && (replaces || effects || sees_coverage || reads_tests))
        {
            Timing::AfterShader
        } else {
            Timing::InScan
        };
        let (early, late) = match timing {
            Timing::InScan => (tests, Tests::default()),
            _ if replaces || effects || sees_coverage => (Tests::default(), tests),
            _ => (tests.preview(), tests),
        };

        let centroid = usage.contains(Usage::INTERPOLATE_AT)
            || info
                .interpolation
                .values()
                .any(|input| input.sampling == Sampling::Centroid);
        let depends_on_neighbours =
            usage.contains(Usage::SUBGROUPS) || (multisampled && (centroid || info.reads(SystemValue::SampleMask)));
        let order = if timing != Timing::InScan || effects || reads_tests || depends_on_neighbours || request.counted {
            Order::Immediate
        } else if kills
            || !inputs.is_empty()
            || targets.len() < colors.count()
            || !targets.iter().all(ColorOutput::replaces)
        {
            Order::Translucent
        } else {
            Order::Opaque
        };

        let aspects = |[depth, stencil]: [bool; 2]| u16::from(depth) << DEPTH | u16::from(stencil) << STENCIL;
        let writes = targets.iter().fold(aspects(tests.writes()), |writes, target| {
            writes | 1 << target.attachment
        });
        let uses = inputs
            .iter()
            .fold(writes | aspects(tests.reads()), |uses, &(_, attachment)| {
                uses | 1 << attachment
            });
        let flat = info.inputs.iter().any(|word| info.interpolation_of(word).flat);
        let pixel = (!targets.is_empty() || effects || timing != Timing::InScan).then(|| PixelState {
            samples: request.samples,
            figure: if request.figure == Figure::Line {
                Figure::Triangle
            } else {
                request.figure
            },
            provoking_last: request.provoking_last && flat,
            id_in_vertices: request.id_in_vertices,
            per_sample: (multisampled || request.samples.offset(0) != [0.0; 2])
                && (info.fragment.sample_rate || state.multisample.sample_shading),
            alpha_to_coverage,
            alpha_to_one: state.multisample.alpha_to_one,
            timing,
            tests: late,
            counted: request.counted && timing != Timing::InScan,
            targets,
            inputs: inputs
                .iter()
                .filter_map(|&(index, attachment)| Some((index, attachments[attachment]?)))
                .collect(),
        });
        let scan = ScanKey {
            shape: if request.figure == Figure::Triangle {
                Shape::Triangle
            } else {
                Shape::Parallelogram
            },
            samples: request.samples,
            sample_mask: state.multisample.sample_mask & ((1 << request.samples.count) - 1),
        };
        let early = (early != Tests::default()).then_some(EarlyKey {
            samples: scan.samples,
            tests: early,
            output: pixel.is_some() || request.counted,
        });
        Self {
            scan,
            early,
            pixel,
            order,
            timing,
            tests,
            uses,
            writes,
        }
    }
}

/// The input attachment indices that read the tile, each with its attachment.
fn tile_inputs(request: &Request, usage: Usage) -> SmallVec<[(u8, usize); 2]> {
    let map = &request.state.attachment_map;
    let indices = map
        .color_inputs
        .into_iter()
        .chain([map.depth_input, map.stencil_input])
        .enumerate();
    let present = indices.filter(|&(attachment, _)| request.attachments[attachment].is_some());
    let read = present.filter(|_| usage.contains(Usage::INPUT_ATTACHMENTS));
    let named = read.filter_map(|(attachment, index)| Some((index?, attachment)));
    named
        .filter(|&(index, _)| index != AttachmentMap::NO_INDEX || usage.contains(Usage::UNINDEXED_ATTACHMENTS))
        .collect()
}

/// The aspect of the attachment with this number.
pub fn aspect_of(attachment: usize) -> vk::ImageAspectFlags {
    match attachment {
        DEPTH => vk::ImageAspectFlags::DEPTH,
        STENCIL => vk::ImageAspectFlags::STENCIL,
        _ => vk::ImageAspectFlags::COLOR,
    }
}
