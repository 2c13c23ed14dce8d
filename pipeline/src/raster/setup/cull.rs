//! The cull routine.

use ash::vk;
use reactor::{Bool, Int, Long, for_range, if_then, lane_index, lanes, load_slots, ret, store_slots};

use super::append::List;
use super::corners::{Corners, State};
use super::outline::Bounds;
use super::{NEEDS_CLIPPING, SetupJob, Style, Survivor, line, point, tiny};
use crate::draw::Constants;
use crate::routine::field;
use crate::vertex::Outcode;

pub(super) fn emit(style: Style, job: Long) {
    let state = State::of(job);
    let count: Int = field!(job, SetupJob, count).load();
    let all_offsets: Long = field!(job, SetupJob, corners).load();
    let offsets_bytes = style.corners() * size_of::<u32>();
    let survivors = field!(job, SetupJob, survivors).load();
    let list = List::new(survivors, style.parts() * size_of::<Survivor>());
    for_range(0, count, lanes() as u32, |first| {
        let batch = all_offsets.at(first * offsets_bytes as u32).pointer();
        let offsets = |lane: usize| batch.at(lane * offsets_bytes).invariant();
        let corners = Corners::load(job, style, offsets);
        let number = lane_index() + first;
        let shows = may_show(style, state, &corners);
        let is_unprojected = any_has(&corners, Outcode::CLIP);
        let kept = (shows | is_unprojected) & !is_hidden(state, &corners) & number.lt_s(count);
        if_then(kept.any(), || {
            let kept = match style {
                Style::Triangles => kept & !tiny::cover_nothing(state, &corners, kept & !is_unprojected),
                _ => kept,
            };
            // A point beside the viewport has a scissor of its own.
            let is_beside = any_has(&corners, Outcode::SIDES) & (style == Style::Points);
            let number = (is_unprojected | is_beside).select(number | NEEDS_CLIPPING, number);
            let words = load_slots(offsets);
            let [a, b, c] = [0, 1, 2].map(|corner| words[corner.min(style.corners() - 1)]);
            let places = list.append(kept);
            for side in 0..style.parts() {
                let number = number | (side as u32) << Survivor::SIDE_SHIFT;
                store_slots([a, b, c, number], |lane| {
                    places.of(lane).at(side * size_of::<Survivor>())
                });
            }
        });
    });
    // The set-up routine reads whole vectors of survivors.
    let padding = list.end();
    for vector in 0..size_of::<Survivor>() / 4 {
        padding.at(vector * 4 * lanes()).consecutive().store(Int::from(0));
    }
    ret((list.length() * style.parts() as u32).extend_u());
}

fn any_has(corners: &Corners, outcode: Outcode) -> Bool {
    let [a, b, c] = corners.all.map(|corner| corner.flags[0]);
    ((a | b | c) & outcode.bits()).ne(0)
}

/// Whether all corners are beyond the same plane of the view volume, or the same clip or cull distance.
fn is_hidden(state: State, corners: &Corners) -> Bool {
    let [outcodes, distances] = [0, 1].map(|word| {
        let [a, b, c] = corners.all.map(|corner| corner.flags[word]);
        a & b & c
    });
    let hiding: Int = field!(state.constants, Constants, hiding_outcodes).load();
    ((outcodes & hiding | distances) & 0xff).ne(0)
}

/// Whether a primitive that needs no clipping faces the right way, and has a sample within its bounds.
fn may_show(style: Style, state: State, corners: &Corners) -> Bool {
    let around = |margin: Int| Bounds::around(&corners.all[..style.corners()], [margin; 2]);
    let (bounds, is_drawn) = match style {
        Style::Points => (point::outline(state, corners).bounds, true.into()),
        Style::Lines(_) => (around(line::margin(state)), true.into()),
        Style::Wireframe(_) => (around(line::margin(state)), is_face_drawn(state, corners)),
        Style::Triangles => (around(0.into()), is_face_drawn(state, corners) & corners.area().ne(0.0)),
    };
    is_drawn & bounds.pixels(state).has_pixels()
}

fn is_face_drawn(state: State, corners: &Corners) -> Bool {
    let back = Int::from(vk::CullModeFlags::BACK.as_raw());
    let face = corners
        .back_facing(state)
        .select(back, vk::CullModeFlags::FRONT.as_raw());
    let culled: Int = field!(state.constants, Constants, cull).load();
    (face & culled).eq(0)
}
