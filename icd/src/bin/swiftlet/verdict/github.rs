//! The verdict as workflow commands, which GitHub Actions shows as annotations.

use std::path::Path;

use super::Verdict;
use crate::reference::NO_FRAMES;

/// One error for each report that is not accepted, and for each frame that fails.
pub fn annotations(verdict: &Verdict) -> String {
    // A command has to start its line, and the program may have left one unfinished.
    let mut text = String::from("\n");
    for report in verdict.unaccepted() {
        let mut properties = vec![("title", format!("Swiftlet: {}", report.kind()))];
        if let Some((file, line)) = report.place() {
            properties.extend([("file", in_workspace(Path::new(&file))), ("line", line.to_string())]);
        }
        text += &error(&properties, &report.message);
    }
    let Some(comparison) = verdict.comparison.as_ref().filter(|comparison| !comparison.passes()) else {
        return text;
    };
    let title = ("title", String::from("Swiftlet: reference image"));
    if comparison.has_no_frames() {
        return text + &error(&[title], NO_FRAMES);
    }
    for frame in comparison.mismatches() {
        let file = in_workspace(&comparison.folder.join(frame.name.file_name()));
        text += &error(
            &[title.clone(), ("file", file)],
            &format!("{}: {}", frame.name, frame.state),
        );
    }
    text
}

/// GitHub finds a file by its path from the root of the checkout.
fn in_workspace(file: &Path) -> String {
    let root = std::env::var_os("GITHUB_WORKSPACE");
    let whole = std::path::absolute(file).unwrap_or_default();
    let relative = root.and_then(|root| whole.strip_prefix(root).ok()).unwrap_or(file);
    relative.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

fn error(properties: &[(&str, String)], message: &str) -> String {
    let property = |(name, value): &(&str, String)| {
        let value = escape(value).replace(':', "%3A").replace(',', "%2C");
        format!("{name}={value}")
    };
    let properties: Vec<_> = properties.iter().map(property).collect();
    format!("::error {}::{}\n", properties.join(","), escape(message))
}

fn escape(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_text_can_end_a_property_or_start_a_command() {
        assert_eq!(
            error(&[("file", "a,b::c%0A\n".into())], "50%\r\n::stop-commands::x, y"),
            "::error file=a%2Cb%3A%3Ac%250A%0A::50%25%0D%0A::stop-commands::x, y\n"
        );
    }
}
