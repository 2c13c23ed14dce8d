//! Names and numbers as HTML.

use std::fmt::{self, Display};

use crate::amount::Counts;

/// A name from a program or a shader. Whatever it holds, it shows as text, and does not turn the text around it.
pub struct Name<T>(pub T);

impl<T: AsRef<str>> Display for Name<T> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "<bdi>{}</bdi>", html_escape::encode_text(self.0.as_ref()))
    }
}

/// A number to three digits, in the largest of some units that are each a thousand times the one before.
fn scaled(mut value: f64, units: &[&str]) -> String {
    let mut unit = 0;
    while value >= 999.5 && unit + 1 < units.len() {
        value /= 1e3;
        unit += 1;
    }
    let decimals = [99.95, 9.995].into_iter().filter(|&limit| value < limit).count();
    format!("{value:.decimals$}&nbsp;{}", units[unit])
}

pub fn time(nanoseconds: f64) -> String {
    if nanoseconds == 0.0 {
        return "–".into();
    }
    scaled(nanoseconds, &["ns", "µs", "ms", "s"])
}

/// A count, whose every digit shows under the pointer.
pub fn count(count: u64) -> String {
    match count {
        0 => "–".into(),
        1..10_000 => count.to_string(),
        _ => {
            let rounded = scaled(count as f64, &["", "k", "M", "G", "T"]);
            format!(r#"<span title="{count}">{rounded}</span>"#)
        }
    }
}

/// A count, and a noun that takes an "s" or "es" for more than one.
pub fn count_of(number: u64, noun: &str) -> String {
    let ending = match number {
        1 => "",
        _ if noun.ends_with(['h', 's']) => "es",
        _ => "s",
    };
    let number = if number == 0 { "0".into() } else { count(number) };
    format!("{number} {noun}{ending}")
}

pub fn bytes(bytes: u64) -> String {
    scaled(bytes as f64 / 1e3, &["kB", "MB", "GB", "TB"])
}

pub fn overdraw(counts: &Counts) -> String {
    counts.overdraw().map_or("–".into(), |ratio| format!("{ratio:.2}×"))
}

/// A part of a whole, in percent.
pub fn percent(part: u64, whole: u64) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_have_three_digits() {
        let times = [0.25, 999.6, 12_345.0, 99.96e6, 4321e9].map(|it| time(it).replace("&nbsp;", " "));
        assert_eq!(times, ["0.25 ns", "1.00 µs", "12.3 µs", "100 ms", "4321 s"]);
    }
}
