//! What a metric is about: a service, one of its instances or endpoints, or a pair of those.

use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::field::Text;
#[cfg(feature = "alarms")]
use crate::id::SeriesId;
use crate::id::text;

const BLANK: &str = "_blank";

/// The labels that spell one end of an entity.
struct Keys {
    service: &'static str,
    instance: &'static str,
    endpoint: &'static str,
    inferred: &'static str,
}

const KEYS: [Keys; 2] = [
    Keys {
        service: "service",
        instance: "instance",
        endpoint: "endpoint",
        inferred: "inferred",
    },
    Keys {
        service: "dest_service",
        instance: "dest_instance",
        endpoint: "dest_endpoint",
        inferred: "dest_inferred",
    },
];

/// The kind of entity that a source's events are about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Scope {
    /// A service.
    Service = 1,
    /// One process of a service.
    ServiceInstance,
    /// One operation of a service.
    Endpoint,
    /// The calls from one service to another.
    ServiceRelation,
    /// The calls from one instance to another.
    ServiceInstanceRelation,
    /// The calls from one endpoint to another.
    EndpointRelation,
}

impl Scope {
    /// SkyWalking's number for this scope.
    pub fn id(self) -> u32 {
        self as u32
    }

    /// SkyWalking's name for this scope, such as `SERVICE_INSTANCE`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Service => "SERVICE",
            Self::ServiceInstance => "SERVICE_INSTANCE",
            Self::Endpoint => "ENDPOINT",
            Self::ServiceRelation => "SERVICE_RELATION",
            Self::ServiceInstanceRelation => "SERVICE_INSTANCE_RELATION",
            Self::EndpointRelation => "ENDPOINT_RELATION",
        }
    }

    /// Two for a relation, otherwise one.
    pub(super) const fn ends(self) -> usize {
        match self {
            Self::Service | Self::ServiceInstance | Self::Endpoint => 1,
            Self::ServiceRelation | Self::ServiceInstanceRelation | Self::EndpointRelation => 2,
        }
    }

    pub(super) const fn member(self) -> Option<Member> {
        match self {
            Self::Service | Self::ServiceRelation => None,
            Self::ServiceInstance | Self::ServiceInstanceRelation => Some(Member::Instance),
            Self::Endpoint | Self::EndpointRelation => Some(Member::Endpoint),
        }
    }
}

/// The part of a service that an entity narrows down to.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Member {
    Instance,
    Endpoint,
}

impl Member {
    fn key(self, keys: &Keys) -> &'static str {
        match self {
            Self::Instance => keys.instance,
            Self::Endpoint => keys.endpoint,
        }
    }
}

/// One end of an event's entity. What its scope does not use is empty.
#[derive(Clone, Copy, Debug)]
pub struct End<'a> {
    /// The service.
    pub service: &'a str,
    /// Its instance or endpoint.
    pub member: &'a str,
    /// Whether the service is only known from calls to it.
    pub inferred: bool,
}

/// A field as the name of an entity.
#[inline]
pub fn name(field: &impl Text) -> &str {
    field
        .text()
        .filter(|name| name.bytes().any(|byte| byte > b' '))
        .unwrap_or(BLANK)
}

/// The table key of an entity, in as few values as its scope needs.
#[inline]
pub(super) fn key<'a, 'k>(
    scope: Scope,
    [from, to]: [End<'a>; 2],
    room: &'k mut [&'a str; 5],
) -> &'k [&'a str] {
    let inferred = ["", "1", "2", "3"][usize::from(from.inferred) | usize::from(to.inferred) << 1];
    if scope.member().is_some() {
        *room = [inferred, from.service, from.member, to.service, to.member];
        &room[..=2 * scope.ends()]
    } else {
        *room = [inferred, from.service, to.service, "", ""];
        &room[..=scope.ends()]
    }
}

/// The service, instance, endpoint or relation that a series is about. It displays as its name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Entity {
    scope: Scope,
    ends: Box<[OwnedEnd]>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct OwnedEnd {
    service: Box<str>,
    member: Box<str>,
    inferred: bool,
}

impl Entity {
    pub(super) fn new(scope: Scope, ends: [End<'_>; 2]) -> Self {
        let own = |end: &End<'_>| OwnedEnd {
            service: text::cut(end.service).into(),
            member: text::cut(end.member).into(),
            inferred: end.inferred,
        };
        Self {
            scope,
            ends: ends[..scope.ends()].iter().map(own).collect(),
        }
    }

    /// The one that stands for all entities beyond a source's limit.
    pub(super) fn overflow(scope: Scope) -> Self {
        let member = if scope.member().is_some() {
            text::OVERFLOW
        } else {
            ""
        };
        Self::new(
            scope,
            [End {
                service: text::OVERFLOW,
                member,
                inferred: false,
            }; 2],
        )
    }

    /// The inverse of [`Self::labels`].
    #[cfg(feature = "alarms")]
    pub(super) fn of_series(scope: Scope, id: &SeriesId) -> Option<Self> {
        let end = |keys: &Keys| {
            let member = scope
                .member()
                .map_or(Some(""), |member| id.label(member.key(keys)))?;
            Some(OwnedEnd {
                service: id.label(keys.service)?.into(),
                member: member.into(),
                inferred: id.label(keys.inferred).is_some(),
            })
        };
        Some(Self {
            scope,
            ends: KEYS[..scope.ends()]
                .iter()
                .map(end)
                .collect::<Option<_>>()?,
        })
    }

    pub(super) fn labels(&self) -> Vec<(&'static str, &str)> {
        let mut labels = Vec::new();
        for (end, keys) in self.ends.iter().zip(&KEYS) {
            labels.push((keys.service, &*end.service));
            labels.extend(
                self.scope
                    .member()
                    .map(|member| (member.key(keys), &*end.member)),
            );
            labels.extend(end.inferred.then_some((keys.inferred, "true")));
        }
        labels
    }

    /// The kind of entity.
    pub fn scope(&self) -> Scope {
        self.scope
    }

    /// Its name in alarms: `shop`, `pod-1 of shop`, `GET:/cart in shop`, `web to shop`.
    pub fn name(&self) -> String {
        self.to_string()
    }

    /// SkyWalking's id for it, such as `c2hvcA==.1`.
    pub fn id(&self) -> String {
        let join = if self.scope == Scope::EndpointRelation {
            '-'
        } else {
            '_'
        };
        self.ends
            .iter()
            .map(|end| self.end_id(end, join))
            .collect::<Vec<_>>()
            .join("-")
    }

    /// The id, or for a relation the id of the calling end.
    #[cfg(feature = "alarms")]
    pub(crate) fn id0(&self) -> String {
        self.end_id(&self.ends[0], '_')
    }

    /// The id of a relation's called end. Empty for other scopes.
    #[cfg(feature = "alarms")]
    pub(crate) fn id1(&self) -> String {
        self.ends
            .get(1)
            .map(|end| self.end_id(end, '_'))
            .unwrap_or_default()
    }

    fn end_id(&self, end: &OwnedEnd, join: char) -> String {
        let mut id = format!(
            "{}.{}",
            STANDARD.encode(&*end.service),
            u8::from(!end.inferred)
        );
        if self.scope.member().is_some() {
            id.push(join);
            STANDARD.encode_string(&*end.member, &mut id);
        }
        id
    }
}

impl fmt::Display for Entity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (end, before) in self.ends.iter().zip(["", " to "]) {
            f.write_str(before)?;
            match self.scope.member() {
                Some(Member::Instance) => write!(f, "{} of ", end.member)?,
                Some(Member::Endpoint) => write!(f, "{} in ", end.member)?,
                None => {}
            }
            f.write_str(&end.service)?;
        }
        Ok(())
    }
}

#[cfg(all(test, feature = "alarms"))]
mod tests {
    use super::*;

    #[test]
    fn each_end_of_a_relation_has_its_id() {
        let end = |service, member, inferred| End {
            service,
            member,
            inferred,
        };
        let ends = [end("a", BLANK, false), end("b", "x", true)];
        let entity = Entity::new(Scope::EndpointRelation, ends);
        assert_eq!(
            [entity.id0(), entity.id1()],
            ["YQ==.1_X2JsYW5r", "Yg==.0_eA=="]
        );
    }
}
