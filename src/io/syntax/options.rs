//! Options that override what would be detected about a text file.

use encoding_rs::Encoding;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize, clap::Args)]
#[serde(rename_all = "kebab-case")]
pub struct TextOptions {
    /// The encoding of text files, such as windows-1251 [default: detected]
    #[arg(long, value_name = "NAME", value_parser = |name: &str| Charset::try_from(name.to_owned()))]
    pub encoding: Option<Charset>,
    /// The character between fields, or `tab` [default: detected]
    #[arg(long, value_name = "CHAR", value_parser = delimiter)]
    pub delimiter: Option<u8>,
    /// Read quotes in CSV and TSV as ordinary text [default: detected]
    #[arg(long)]
    pub no_quoting: bool,
    /// The sheet of a workbook [default: the first that has data]
    #[arg(long, value_name = "NAME")]
    pub sheet: Option<String>,
}

fn delimiter(text: &str) -> Result<u8, String> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[byte] if !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => Err("give `tab`, or one ASCII character that is no quote or line break".into()),
    }
}

/// A character encoding, serialised as its name.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(into = "&str", try_from = "String")]
pub struct Charset(pub &'static Encoding);

impl From<Charset> for &str {
    fn from(Charset(encoding): Charset) -> Self {
        encoding.name()
    }
}

impl TryFrom<String> for Charset {
    type Error = String;

    /// Accepts the WHATWG encoding labels, and the spellings of Python and Windows, such as `latin-1` and `cp932`.
    fn try_from(name: String) -> Result<Self, String> {
        let name = name.to_lowercase().replace('_', "-").replace("latin-", "latin").replace("-sig", "");
        let label = match name.as_str() {
            "cp932" => "shift_jis",
            "cp936" => "gbk",
            "cp949" => "euc-kr",
            "cp950" | "big5-cp950" => "big5",
            other => other,
        };
        let encoding = Encoding::for_label_no_replacement(label.as_bytes());
        encoding
            .map(Self)
            .ok_or_else(|| "give a name such as utf-8, utf-16, latin1, windows-1251, shift_jis or gbk".into())
    }
}
