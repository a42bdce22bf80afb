//! Every path of version 0.1.0. This file fails to compile if one is gone or deprecated.

#![deny(deprecated)]
#![allow(unused_imports)]

use metertree::{
    Assignable, Builder, Clock, Config, Counter, CustomMetric, Error, Family, FamilyMetric, Gauge,
    GaugeValue, Group, Histogram, Label, LabelValues, Level, ManualClock, Mean, Member, Meter,
    Metric, Metrics, Moment, Pipeline, Reader, Reduced, Reducer, Registry, ReporterConfig,
    Reporting, SignedCounter, Spec, Stats, Timer, TimerGuard, builder, count, counted, meter,
    metered, reader, root, snapshot, start, time, timed,
};

mod admin {
    use metertree::admin::{
        Arguments, Dump, DumpedCalls, DumpedDistribution, DumpedRates, DumpedSeries, DumpedWindow,
        ManagedObject, Operation, Registration,
    };
}

mod alarm {
    use metertree::alarm::{Alarm, Alarms, Reading, Rule, firing};
}

mod data {
    use metertree::data::{
        Calls, Datum, Distribution, Kind, Outcome, Rates, Selector, Series, SeriesId, Snapshot,
        Span, Statistic, Tally, TimeCost, Value, Window,
    };
}

mod metrics {
    use metertree::metrics::Recorder;
}

mod oal {
    use metertree::oal::{
        Aggregator, Bucket, Call, CallFields, DatabaseAccess, DetectPoint, Endpoint,
        EndpointRelation, Entity, Peer, RequestType, Scope, Service, ServiceInstance,
        ServiceInstanceRelation, ServiceRelation, Source, Stock, oal,
    };
}

mod process {
    use metertree::process::register;
}

mod prometheus {
    use metertree::prometheus::{Buckets, Format, Renderer, render};
}

mod report {
    use metertree::report::{Batch, Context, Naming, Reporter, Schedule, Secret, Settings, Task};
}

mod testing {
    use metertree::testing::{capture, capture_async};
}

mod tower {
    use metertree::tower::{MetricsLayer, MetricsService, ResponseFuture};
}

mod tracing {
    use metertree::tracing::MetricsLayer;
}

/// An import succeeds if either a trait or a derive has the name, so use both.
mod traits_with_derives {
    #[derive(metertree::Label)]
    enum Colour {
        Red,
    }

    #[derive(metertree::Metrics)]
    struct Cache {}

    #[derive(metertree::oal::Source)]
    struct Order {
        #[source(service)]
        shop: &'static str,
    }

    fn implement(
        _: impl metertree::Label,
        _: impl metertree::Metrics,
        _: impl metertree::oal::Source,
    ) {
    }

    const _: fn() = || implement(Colour::Red, Cache {}, Order { shop: "" });
}

/// Importing a function or macro also imports a module of that name, which would clash with these.
mod builder {}
mod count {}
mod meter {}
mod reader {}
mod root {}
mod snapshot {}
mod start {}
mod time {}
