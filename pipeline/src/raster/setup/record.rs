//! The set-up routine.

use std::mem::offset_of;

use reactor::{Float, Int, Long, for_range, lane_index, lanes, load_slots, ret, store_slots};

use super::append::{List, Places};
use super::corners::{Corners, State};
use super::outline::{Outline, PixelBox};
use super::{NEEDS_CLIPPING, SetupJob, Style, Survivor, line, point, triangle};
use crate::raster::{Edge, Primitive};
use crate::routine::field;
use crate::vertex::prefetch_output;

pub(super) fn emit(style: Style, job: Long) {
    let state = State::of(job);
    let count: Int = field!(job, SetupJob, count).load();
    let vertices: Long = field!(job, SetupJob, vertices).load();
    let survivors: Long = field!(job, SetupJob, survivors).load();
    let records = List::new(field!(job, SetupJob, records).load(), size_of::<Primitive>());
    for_range(0, count, lanes() as u32, |first| {
        prefetch_output(records.end(), size_of::<Primitive>());
        let batch = survivors.at(first * size_of::<Survivor>() as u32).pointer();
        let survivor = |lane: usize| batch.at(lane * size_of::<Survivor>()).invariant();
        let corners = Corners::load(job, style, survivor);
        let [offsets @ .., number] = load_slots(survivor);
        let side = (number & Survivor::SIDE) >> Survivor::SIDE_SHIFT;
        let outline = match style {
            Style::Points => point::outline(state, &corners),
            Style::Lines(rule) => line::outline(state, rule, &corners),
            Style::Wireframe(rule) => line::side_outline(state, rule, &corners, side),
            Style::Triangles => triangle::outline(state, &corners),
        };
        let pixels = outline.bounds.pixels(state);
        let is_listed = (lane_index() + first).lt_s(count);
        let needs_clipping = (number & NEEDS_CLIPPING).ne(0);
        let is_drawn = !outline.is_degenerate & pixels.has_pixels();
        // Clipping takes all sides of a wireframe together.
        let places = records.append(is_listed & needs_clipping.select(side.eq(0), is_drawn));

        for index in 0..3 {
            let offset = offset_of!(Primitive, edges) + index * size_of::<Edge>();
            store(&places, offset, edge_words(&outline, index));
        }
        let is_polygon = style.corners() == 3;
        let flags = (corners.back_facing(state) & is_polygon).select(Int::from(Primitive::BACK_FACING), 0);
        store_planes(&outline, pixels, flags, &places);
        let to_vertices = (vertices - places.base).low() - places.offsets;
        let [a, b, c] = offsets.map(|offset| offset + to_vertices);
        store(
            &places,
            offset_of!(Primitive, vertices),
            [a, b, c, number & !Survivor::SIDE],
        );
    });
    ret(records.length().extend_u());
}

fn store(places: &Places, offset: usize, words: [Int; 4]) {
    store_slots(words, |lane| places.of(lane).at(offset));
}

/// Stores each plane, with the word that follows it.
fn store_planes(outline: &Outline, pixels: PixelBox, flags: Int, places: &Places) {
    let halves = |[x, y]: [Int; 2]| x | y << 16;
    let [origin_x, origin_y] = outline.anchor.pixel();
    let rows = [
        (offset_of!(Primitive, depth), halves([origin_x & 0xffff, origin_y])),
        (offset_of!(Primitive, weight1), halves(pixels.min)),
        (offset_of!(Primitive, weight2), halves(pixels.max)),
        (offset_of!(Primitive, inverse_w), flags),
    ];
    for (plane, (offset, last)) in outline.planes.into_iter().zip(rows) {
        let [at_origin, per_x, per_y] = plane.map(Float::to_bits);
        store(places, offset, [at_origin, per_x, per_y, last]);
    }
}

/// The words of one of [`Primitive::edges`].
fn edge_words(outline: &Outline, index: usize) -> [Int; 4] {
    let [[a, b], [c, d]] = match outline.edges[index..] {
        [third, fourth] if index == 2 => [third.constant(), fourth.constant()],
        _ => [outline.edges[index].normal, outline.edges[index].constant()],
    };
    [a, b, c, d]
}
