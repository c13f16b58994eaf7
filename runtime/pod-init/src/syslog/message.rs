//! The two forms of a message: that of `syslog(3)`, and the native protocol of the journal.

use std::io;
use std::os::unix::net::UnixDatagram;

use pod_spec::names::SYSLOG;

/// Sends a line to the log of this container, wherever the output of this process leads.
pub fn send(tag: &str, text: &[u8]) -> io::Result<()> {
    let message = [format!("<14>{tag}: ").as_bytes(), text].concat();
    UnixDatagram::unbound()?.send_to(&message, SYSLOG).map(drop)
}

/// What the container's log gets of a message. The runtime adds the time.
pub fn line(message: &[u8]) -> String {
    let text = match message.first() {
        Some(b'<') => None,
        _ => of_journal(message),
    };
    let text = text.unwrap_or_else(|| of_syslog(&String::from_utf8_lossy(message)).into());
    format!("{}\n", text.trim_end_matches(['\n', '\0']))
}

/// Drops the priority and the time of `<30>Jan  2 03:04:05 tag: text`.
fn of_syslog(message: &str) -> &str {
    let parts = message.strip_prefix('<').and_then(|it| it.split_once('>'));
    let Some((_, rest)) = parts.filter(|it| it.0.parse::<u8>().is_ok()) else {
        return message;
    };
    match rest.as_bytes().get(..16) {
        Some(
            [
                _,
                _,
                _,
                b' ',
                _,
                _,
                b' ',
                _,
                _,
                b':',
                _,
                _,
                b':',
                _,
                _,
                b' ',
            ],
        ) => &rest[16..],
        _ => rest,
    }
}

/// A field is `NAME=value` on one line, or its name on one line, 8 bytes of length, and the value.
fn of_journal(mut entry: &[u8]) -> Option<String> {
    let (mut tag, mut text) = (None, None);
    while let Some(end) = entry.iter().position(|it| b"=\n".contains(it)) {
        let (name, mut rest) = (&entry[..end], &entry[end + 1..]);
        let length = match entry[end] {
            b'=' => rest.iter().position(|&it| it == b'\n'),
            _ => {
                let (length, value) = rest.split_first_chunk()?;
                rest = value;
                usize::try_from(u64::from_le_bytes(*length)).ok()
            }
        };
        let (value, rest) = rest.split_at(length.unwrap_or(usize::MAX).min(rest.len()));
        match name {
            b"MESSAGE" => text = Some(String::from_utf8_lossy(value)),
            b"SYSLOG_IDENTIFIER" => tag = Some(String::from_utf8_lossy(value) + ": "),
            _ => {}
        }
        entry = rest.get(1..).unwrap_or_default();
    }
    Some((tag.unwrap_or_default() + text?).into())
}

#[cfg(test)]
mod tests {
    use super::line;

    #[test]
    fn both_forms_give_the_tag_and_the_text() {
        assert_eq!(
            line(b"<30>Jan  2 03:04:05 app[7]: a=b\n\0"),
            "app[7]: a=b\n"
        );
        assert_eq!(line(b"<14>app: short"), "app: short\n");
        assert_eq!(
            line(b"PRIORITY=6\nMESSAGE=a=b\nSYSLOG_IDENTIFIER=app\n"),
            "app: a=b\n"
        );
        assert_eq!(
            line(b"MESSAGE\n\x03\0\0\0\0\0\0\0a\nb\nCODE_LINE=1\n"),
            "a\nb\n"
        );
        assert_eq!(line(b"no form at all"), "no form at all\n");
    }

    #[test]
    fn no_bytes_are_too_odd() {
        let mut random = fastrand::Rng::with_seed(21);
        let parts: [&[u8]; 8] = [
            b"<",
            b"1>",
            b"MESSAGE",
            b"=",
            b"\n",
            b"\xff",
            b"\0\0\0\0",
            "é: ".as_bytes(),
        ];
        for _ in 0..20_000 {
            let message = (0..random.usize(..14)).flat_map(|_| parts[random.usize(..8)]);
            assert!(line(&Vec::from_iter(message.copied())).ends_with('\n'));
        }
    }
}
