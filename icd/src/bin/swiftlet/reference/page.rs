//! The page of a comparison: one file that holds its pictures, loads nothing and has no script.

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use device::capture::{Compression, Picture};

use super::difference::number;
use super::name::FrameName;
use super::state::State;
use crate::words::counted;

/// Once the cards take this many bytes, further frames get only a row in the table.
const MOST_CARD_BYTES: usize = 32 << 20;
/// The columns and rows of the close-up of the largest difference. `page.css` draws a box around its middle.
const CLOSE_UP: [usize; 2] = [21, 7];
/// A picture that is narrower than this is enlarged, and shows its pixels as squares.
const SMALL_WIDTH: u32 = 400;
const CAPTIONS: [&str; 3] = ["Reference", "This run", "Difference"];
const KEY: &str = r#"<i class="key outlier"></i>too far off <i class="key near"></i>near those
<i class="key tolerated"></i>tolerated"#;

#[derive(Default)]
pub struct Page {
    cards: String,
    rows: String,
    frames: usize,
    mismatches: usize,
}

impl Page {
    /// Adds a frame. With any of the pictures that [`CAPTIONS`] names, it gets a card.
    pub fn add(&mut self, name: &FrameName, state: &State, pictures: [Option<&Picture>; 3]) -> Result<()> {
        self.frames += 1;
        self.mismatches += usize::from(!state.matches());
        let word = state.word();
        let badge = format!(r#"<span class="badge {word}">{word}</span>"#);
        let description = escape(&state.to_string());
        if pictures.iter().all(Option::is_none) || self.cards.len() > MOST_CARD_BYTES {
            self.rows += &format!("<tr><th>{name}<td>{badge}<td>{description}\n");
            return Ok(());
        }
        let at = state.difference().map(|difference| difference.at);
        let mut figures = String::new();
        for (index, picture) in pictures.into_iter().enumerate() {
            if let Some(picture) = picture {
                figures += &figure(index, picture, at)?;
            }
        }
        let flip = match at {
            Some(_) => r#"<label><input type="checkbox"> Flip between the two</label>"#,
            None => "",
        };
        self.cards += &format!(
            "<section id=\"{name}\"><header><h2>{name}</h2>{badge}<p>{description}</p>{flip}</header>\n\
             <div class=\"figures\">{figures}</div></section>\n"
        );
        Ok(())
    }

    /// The whole page. `subject` is a sentence on what was compared.
    pub fn html(&self, subject: &str) -> String {
        let verb = if self.mismatches == 1 { "does" } else { "do" };
        let title = format!(
            "{} of {} {verb} not match",
            self.mismatches,
            counted(self.frames, "frame")
        );
        let table = match self.rows.as_str() {
            "" => String::new(),
            rows => format!("<section><h2>The other frames</h2><table>\n{rows}</table></section>\n"),
        };
        format!(
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
             <meta name=\"viewport\" content=\"width=device-width\">\n\
             <meta http-equiv=\"Content-Security-Policy\" \
             content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">\n\
             <title>Swiftlet: {title}</title>\n<style>\n{}</style>\n\
             <h1>{title}</h1>\n<p id=\"subject\">{}</p>\n{}{table}\
             <footer>With <code>--update</code>, a run's frames become the references.</footer>\n",
            include_str!("page.css"),
            escape(subject),
            self.cards,
        )
    }
}

/// One of a card's pictures, with a close-up of the pixel `at`.
fn figure(index: usize, picture: &Picture, at: Option<[usize; 2]>) -> Result<String> {
    let caption = CAPTIONS[index];
    let is_difference = index == CAPTIONS.len() - 1;
    let [width, height] = picture.size();
    let pixels = picture.preview();
    let class = if width < SMALL_WIDTH { "view small" } else { "view" };
    let whole = image(&Picture::rgba8(picture.size(), pixels.to_vec()), caption)?;
    let mut ring = String::new();
    let mut details = String::new();
    if let Some([x, y]) = at {
        let legend = if is_difference {
            let [left, top] = [(x, width), (y, height)].map(|(at, size)| 100.0 * (at as f64 + 0.5) / f64::from(size));
            ring = format!(r#"<i class="ring" style="left: {left:.3}%; top: {top:.3}%"></i>"#);
            KEY.into()
        } else {
            let texel = picture.texels().nth(y * width as usize + x).unwrap_or_default();
            let values: Vec<_> = picture.values(texel).into_iter().map(number).collect();
            format!("({x}, {y}) is <code>{}</code>", values.join(", "))
        };
        let close_up = image(&close_up(&pixels, width as usize, [x, y]), "Close-up")?;
        details = format!(r#"<div class="close-up">{close_up}</div><p>{legend}</p>"#);
    }
    Ok(format!(
        "<figure><figcaption>{caption}</figcaption>\
         <div class=\"{class}\" style=\"--width: {width}; --height: {height}\">{whole}{ring}</div>{details}</figure>\n"
    ))
}

/// The pixels around one. Those outside the picture are transparent.
fn close_up(pixels: &[[u8; 4]], width: usize, [x, y]: [usize; 2]) -> Picture {
    let [columns, rows] = CLOSE_UP;
    let pixel = |index: usize| {
        let column = (x + index % columns)
            .checked_sub(columns / 2)
            .filter(|&at| at < width)?;
        let row = (y + index / columns).checked_sub(rows / 2)?;
        pixels.get(row * width + column).copied()
    };
    let pixels = (0..columns * rows).map(|index| pixel(index).unwrap_or_default());
    Picture::rgba8(CLOSE_UP.map(|side| side as u32), pixels.collect())
}

fn image(picture: &Picture, description: &str) -> Result<String> {
    let data = BASE64_STANDARD.encode(picture.to_png(Compression::Fast)?);
    Ok(format!(
        r#"<img alt="{description}" src="data:image/png;base64,{data}">"#
    ))
}

/// For text between tags.
fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;")
}
