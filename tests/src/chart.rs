//! Speed-ups as an SVG chart.

use std::fmt::Write;

/// A bar for each speed-up, on a logarithmic axis that crosses at 1.
pub fn speed_ups(title: &str, bars: &[(&str, f64)]) -> String {
    const STEP: usize = 20;
    let powers = || bars.iter().map(|(_, ratio)| ratio.log2());
    let low = powers().fold(0.0, f64::min).floor();
    let high = powers().fold(1.0, f64::max).ceil();
    let x = |ratio: f64| 130.0 + 520.0 * (ratio.log2() - low) / (high - low);
    let (bottom, title) = (40 + bars.len() * STEP, title.replace('&', "&amp;").replace('<', "&lt;"));
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='720' height='{}' font-family='sans-serif' font-size='13'>\n\
         <rect width='100%' height='100%' fill='white'/>\n<text x='130' y='22' font-weight='bold'>{title}</text>\n",
        bottom + 30
    );
    for ratio in (low as i32..=high as i32).map(|power| 2f64.powi(power)) {
        let x = x(ratio);
        let y = bottom + 18;
        writeln!(svg, "<path d='M{x:.1} 36V{bottom}' stroke='#ccc'/>").unwrap();
        writeln!(svg, "<text x='{x:.1}' y='{y}' text-anchor='middle'>{ratio}x</text>").unwrap();
    }
    for (y, (name, ratio)) in (50..).step_by(STEP).zip(bars) {
        let from = x(1.0);
        let to = x(*ratio);
        let baseline = y + 4;
        let color = if *ratio < 1.0 { "#c8553d" } else { "#2a6f97" };
        writeln!(svg, "<text x='120' y='{baseline}' text-anchor='end'>{name}</text>").unwrap();
        writeln!(
            svg,
            "<path d='M{from:.1} {y}H{to:.1}' stroke='{color}' stroke-width='14'/>"
        )
        .unwrap();
        writeln!(
            svg,
            "<text x='{:.1}' y='{baseline}'>{ratio:.1}x</text>",
            from.max(to) + 6.0
        )
        .unwrap();
    }
    svg + "</svg>\n"
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_longest_bar_spans_the_axis_and_the_title_stays_text() {
        let svg = super::speed_ups("a < b", &[("blur", 2.0), ("lit", 8.0)]);
        assert!(svg.contains("M130.0 70H650.0") && svg.contains("a &lt; b"));
    }
}
