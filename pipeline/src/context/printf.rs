//! Formats and logs the messages of `debugPrintfEXT`.

use std::fmt::Write;

/// How an argument's bits are to be read. Generated code passes each as two words: this, and the bits.
pub(crate) const FLOAT: u64 = 0;

/// Logs one message. An argument is a pair: [`FLOAT`] and the bits of an `f64`, or an integer's width and its bits.
///
/// # Safety
/// `format` must lead to `length` bytes, and `args` to `count` pairs.
pub(super) unsafe extern "C" fn print(format: *const u8, length: usize, args: *const u64, count: usize) {
    // SAFETY: the caller's duty.
    let (format, args) = unsafe {
        (
            std::slice::from_raw_parts(format, length),
            std::slice::from_raw_parts(args.cast(), count),
        )
    };
    let text = expand(&String::from_utf8_lossy(format), args);
    let printable = |c: char| {
        if c.is_control() && !matches!(c, '\n' | '\t') {
            '\u{fffd}'
        } else {
            c
        }
    };
    log::warn!(
        "{}",
        text.trim_end_matches('\n').chars().map(printable).collect::<String>()
    );
}

/// One conversion: `%[flags][width][.precision][v2|v3|v4][l]kind`, or `%ul` and `%lx` for 64 bits.
struct Conversion {
    left: bool,
    zeros: bool,
    width: usize,
    precision: Option<usize>,
    components: usize,
    kind: char,
}

impl Conversion {
    fn parse(text: &str) -> Option<(Conversion, &str)> {
        fn number(text: &str) -> (Option<usize>, &str) {
            let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
            (
                text[..text.len() - rest.len()]
                    .parse()
                    .ok()
                    .map(|number: usize| number.min(200)),
                rest,
            )
        }
        let rest = text.trim_start_matches(['-', '+', ' ', '#', '0']);
        let flags = &text[..text.len() - rest.len()];
        let (width, rest) = number(rest);
        let (precision, rest) = rest.strip_prefix('.').map_or((None, rest), number);
        let (components, rest) = rest.strip_prefix('v').map_or((None, rest), number);
        let mut rest = rest.trim_start_matches('l').chars();
        let kind = rest.next().filter(|kind| "diuoxXpaAeEfFgG".contains(*kind))?;
        let rest = rest
            .as_str()
            .strip_prefix('l')
            .filter(|_| kind == 'u')
            .unwrap_or(rest.as_str());
        let left = flags.contains('-');
        let zeros = flags.contains('0');
        let width = width.unwrap_or(0);
        let components = components.unwrap_or(1);
        Some((
            Conversion {
                left,
                zeros,
                width,
                precision,
                components,
                kind,
            },
            rest,
        ))
    }

    fn write(&self, out: &mut String, [class, bits]: [u64; 2]) {
        let float = f64::from_bits(bits);
        let precision = self.precision.unwrap_or(6);
        let width = self.width;
        let text = match self.kind {
            'e' | 'E' | 'a' | 'A' if class == FLOAT => format!("{float:.precision$e}"),
            'g' | 'G' if class == FLOAT => format!("{}", float as f32),
            _ if class == FLOAT => format!("{float:.precision$}"),
            'd' | 'i' => ((bits << (64 - class)) as i64 >> (64 - class)).to_string(),
            'o' => format!("{bits:o}"),
            'x' | 'p' => format!("{bits:x}"),
            'X' => format!("{bits:X}"),
            _ => bits.to_string(),
        };
        // Writing to a string cannot fail.
        let _ = match (self.left, self.zeros) {
            (true, _) => write!(out, "{text:<width$}"),
            (false, true) if !text.starts_with('-') => write!(out, "{text:0>width$}"),
            _ => write!(out, "{text:>width$}"),
        };
    }
}

fn expand(mut format: &str, args: &[[u64; 2]]) -> String {
    let mut out = String::new();
    let mut args = args.iter();
    while let Some((before, after)) = format.split_once('%') {
        out += before;
        let Some((conversion, rest)) = Conversion::parse(after) else {
            out.push('%');
            format = after.strip_prefix('%').unwrap_or(after);
            continue;
        };
        for (index, &arg) in args.by_ref().take(conversion.components).enumerate() {
            out += if index > 0 { ", " } else { "" };
            conversion.write(&mut out, arg);
        }
        format = rest;
    }
    out + format
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conversions_take_their_arguments() {
        let float = |value: f64| [FLOAT, value.to_bits()];
        let args = [[32, 0xffff_fffe], float(1.0), float(0.25), [32, 255], [64, 1 << 40]];
        assert_eq!(
            expand("%d: %1.2v2f 100%% %04x %ul %d%", &args),
            "-2: 1.00, 0.25 100% 00ff 1099511627776 %"
        );
    }
}
