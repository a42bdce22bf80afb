//! Cuts an answer down to the size that the client asked for.

use serde_json::Value as Json;

/// Jolokia's `maxDepth`, `maxCollectionSize` and `maxObjects`.
#[derive(Clone, Copy, Default)]
pub(super) struct Limits {
    pub(super) depth: Option<usize>,
    pub(super) collection_size: Option<usize>,
    pub(super) objects: Option<usize>,
}

impl Limits {
    pub(super) fn cut(mut self, mut value: Json) -> Json {
        self.cut_at(&mut value, 0);
        value
    }

    /// Counts `objects` down by one for each value that is kept.
    fn cut_at(&mut self, value: &mut Json, depth: usize) {
        match &mut self.objects {
            Some(0) => return *value = "[Object limit exceeded]".into(),
            Some(left) => *left -= 1,
            None => {}
        }
        let size = self.collection_size.unwrap_or(usize::MAX);
        match value {
            Json::Array(_) | Json::Object(_) if self.depth == Some(depth) => {
                *value = "[Depth limit exceeded]".into();
            }
            Json::Array(items) => {
                items.truncate(size);
                for item in items {
                    self.cut_at(item, depth + 1);
                }
            }
            Json::Object(entries) => {
                *entries = std::mem::take(entries).into_iter().take(size).collect();
                for entry in entries.values_mut() {
                    self.cut_at(entry, depth + 1);
                }
            }
            _ => {}
        }
    }
}
