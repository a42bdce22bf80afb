//! Reads protobuf messages by their field numbers.

use std::collections::BTreeMap;

/// A protobuf message, or the bytes of a plain field.
#[derive(Clone)]
pub struct Wire(pub Vec<u8>);

fn varint(bytes: &mut &[u8]) -> u64 {
    let length = bytes.iter().position(|byte| *byte < 0x80).unwrap() + 1;
    let digits = bytes.split_off(..length).unwrap().iter().rev();
    digits.fold(0, |value, byte| value << 7 | u64::from(byte & 0x7f))
}

impl Wire {
    /// Messages that each follow their length.
    pub fn delimited(mut bytes: &[u8]) -> Vec<Self> {
        let mut found = Vec::new();
        while !bytes.is_empty() {
            let length = varint(&mut bytes) as usize;
            found.push(Self(bytes.split_off(..length).unwrap().to_vec()));
        }
        found
    }

    pub fn all(&self, number: u64) -> Vec<Self> {
        let (mut bytes, mut found) = (&self.0[..], Vec::new());
        while !bytes.is_empty() {
            let key = varint(&mut bytes);
            let value = match key & 7 {
                0 => varint(&mut bytes).to_le_bytes().to_vec(),
                1 => bytes.split_off(..8).unwrap().to_vec(),
                _ => {
                    let length = varint(&mut bytes) as usize;
                    bytes.split_off(..length).unwrap().to_vec()
                }
            };
            found.extend((key >> 3 == number).then_some(Self(value)));
        }
        found
    }

    pub fn at(&self, path: &[u64]) -> Self {
        (path.iter()).fold(self.clone(), |wire, number| wire.all(*number).remove(0))
    }

    pub fn int(&self, number: u64) -> u64 {
        u64::from_le_bytes(self.at(&[number]).0.try_into().unwrap())
    }

    pub fn text(&self, path: &[u64]) -> String {
        String::from_utf8(self.at(path).0).unwrap()
    }

    /// OpenTelemetry's, with text values.
    pub fn attributes(&self, number: u64) -> BTreeMap<String, String> {
        let pair = |pair: &Self| (pair.text(&[1]), pair.text(&[2, 1]));
        self.all(number).iter().map(pair).collect()
    }
}
