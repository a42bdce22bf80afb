//! A message broker's statistics, written as RocketMQ writes them.
//!
//! Simulates the 75 minutes before a midnight on a manual clock, so that it ends at once with
//! minute, hour and day lines in its logs. A real broker would leave out the clock and the
//! registry, and call `start()` in place of `manual()`.
//!
//! ```text
//! cargo run -p metertree-examples --example broker [FOLDER]
//! ```

use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use metertree::data::Span;
use metertree::{Builder, Family, Gauge, ManualClock, Metrics, Registry, ReporterConfig, Stats};

const CLUSTER: &str = "DefaultCluster";
const OWNER: &str = "acme";
const SYSTEM_TOPICS: &str = "rmq_sys_";

/// RocketMQ's standard statistics. A line's key is the labels, joined with `@`.
#[derive(Metrics)]
pub struct BrokerStats {
    #[metric(name = "TOPIC_PUT_NUMS", labels(topic))]
    pub topic_put_nums: Family<Stats>,
    #[metric(name = "TOPIC_PUT_SIZE", labels(topic))]
    pub topic_put_size: Family<Stats>,
    #[metric(name = "TOPIC_PUT_LATENCY", labels(queue, topic))]
    pub topic_put_latency: Family<Stats, 2>,
    #[metric(name = "QUEUE_PUT_NUMS", labels(topic, queue))]
    pub queue_put_nums: Family<Stats, 2>,
    #[metric(name = "QUEUE_PUT_SIZE", labels(topic, queue))]
    pub queue_put_size: Family<Stats, 2>,
    #[metric(name = "QUEUE_GET_NUMS", labels(topic, queue, group))]
    pub queue_get_nums: Family<Stats, 3>,
    #[metric(name = "QUEUE_GET_SIZE", labels(topic, queue, group))]
    pub queue_get_size: Family<Stats, 3>,

    #[metric(name = "GROUP_GET_NUMS", labels(topic, group))]
    pub group_get_nums: Family<Stats, 2>,
    #[metric(name = "GROUP_GET_SIZE", labels(topic, group))]
    pub group_get_size: Family<Stats, 2>,
    #[metric(name = "GROUP_GET_LATENCY", labels(topic, group), response_time)]
    pub group_get_latency: Family<Stats, 2>,
    #[metric(name = "GROUP_ACK_NUMS", labels(topic, group))]
    pub group_ack_nums: Family<Stats, 2>,
    #[metric(name = "GROUP_GET_FROM_DISK_NUMS", labels(topic, group))]
    pub group_disk_nums: Family<Stats, 2>,
    #[metric(name = "GROUP_GET_FROM_DISK_SIZE", labels(topic, group))]
    pub group_disk_size: Family<Stats, 2>,
    #[metric(name = "GROUP_CK_NUMS", labels(topic, group))]
    pub group_checkpoint_nums: Family<Stats, 2>,
    #[metric(name = "DLQ_PUT_NUMS", labels(topic, group))]
    pub dead_letter_nums: Family<Stats, 2>,
    #[metric(name = "SNDBCK_PUT_NUMS", labels(topic, group))]
    pub send_back_nums: Family<Stats, 2>,
    #[metric(name = "GROUP_GET_FALL_SIZE", labels(queue, topic, group))]
    pub fall_behind_size: Family<Gauge, 3>,
    #[metric(name = "GROUP_GET_FALL_TIME", labels(queue, topic, group))]
    pub fall_behind_time: Family<Gauge, 3>,

    #[metric(name = "BROKER_PUT_NUMS", labels(cluster))]
    pub broker_put_nums: Family<Stats>,
    #[metric(name = "BROKER_GET_NUMS", labels(cluster))]
    pub broker_get_nums: Family<Stats>,
    #[metric(name = "BROKER_ACK_NUMS", labels(cluster))]
    pub broker_ack_nums: Family<Stats>,
    #[metric(name = "BROKER_CK_NUMS", labels(cluster))]
    pub broker_checkpoint_nums: Family<Stats>,
    #[metric(name = "BROKER_PUT_NUMS_WITHOUT_SYSTEM_TOPIC", labels(cluster))]
    pub broker_user_put_nums: Family<Stats>,
    #[metric(name = "BROKER_GET_NUMS_WITHOUT_SYSTEM_TOPIC", labels(cluster))]
    pub broker_user_get_nums: Family<Stats>,
    #[metric(name = "BROKER_GET_FROM_DISK_NUMS", labels(cluster))]
    pub broker_disk_nums: Family<Stats>,
    #[metric(name = "BROKER_GET_FROM_DISK_SIZE", labels(cluster))]
    pub broker_disk_size: Family<Stats>,
    #[metric(name = "PRODUCER_REGISTER_TIME", labels(cluster))]
    pub producer_register_time: Family<Stats>,
    #[metric(name = "CONSUMER_REGISTER_TIME", labels(cluster))]
    pub consumer_register_time: Family<Stats>,
    #[metric(name = "CHANNEL_ACTIVITY", labels(event))]
    pub channel_activity: Family<Stats>,

    // Billing outlives a deleted topic, so these go only after two idle days.
    #[metric(name = "COMMERCIAL_SEND_TIMES", labels(owner, topic, group, outcome), expire_after = TWO_DAYS)]
    pub commercial_send_times: Family<Stats, 4>,
    #[metric(name = "COMMERCIAL_SEND_SIZE", labels(owner, topic, group, outcome), expire_after = TWO_DAYS)]
    pub commercial_send_size: Family<Stats, 4>,
    #[metric(name = "COMMERCIAL_RCV_TIMES", labels(owner, topic, group, outcome), expire_after = TWO_DAYS)]
    pub commercial_receive_times: Family<Stats, 4>,
    #[metric(name = "COMMERCIAL_RCV_SIZE", labels(owner, topic, group, outcome), expire_after = TWO_DAYS)]
    pub commercial_receive_size: Family<Stats, 4>,
    #[metric(name = "COMMERCIAL_SNDBCK_TIMES", labels(owner, topic, group, outcome), expire_after = TWO_DAYS)]
    pub commercial_send_back_times: Family<Stats, 4>,
    #[metric(name = "COMMERCIAL_RCV_EPOLLS", labels(owner, topic, group, outcome), expire_after = TWO_DAYS)]
    pub commercial_empty_polls: Family<Stats, 4>,
    #[metric(name = "COMMERCIAL_PERM_FAILURES", labels(owner, topic, group, outcome), expire_after = TWO_DAYS)]
    pub commercial_refusals: Family<Stats, 4>,
    #[metric(name = "SNDBCK2DLQ_TIMES", labels(owner, topic, group, outcome), expire_after = TWO_DAYS)]
    pub dead_letter_times: Family<Stats, 4>,
}

const TWO_DAYS: Duration = Duration::from_secs(48 * 3600);

/// Messages that a producer sent or a consumer pulled in one call.
#[derive(Clone, Copy, Debug)]
pub struct Transfer<'a> {
    pub topic: &'a str,
    pub queue: &'a str,
    pub group: &'a str,
    pub messages: i64,
    pub bytes: i64,
    pub latency_ms: i64,
}

impl BrokerStats {
    pub fn put(&self, put: Transfer<'_>) {
        let Transfer {
            topic,
            queue,
            group,
            messages,
            bytes,
            latency_ms,
        } = put;
        self.topic_put_nums.with(topic).add(messages, 1);
        self.topic_put_size.with(topic).add(bytes, 1);
        self.topic_put_latency
            .with([queue, topic])
            .add(latency_ms, 1);
        self.queue_put_nums.with([topic, queue]).add(messages, 1);
        self.queue_put_size.with([topic, queue]).add(bytes, 1);
        self.broker_put_nums.with(CLUSTER).add(messages, 0);
        if !topic.starts_with(SYSTEM_TOPICS) {
            self.broker_user_put_nums.with(CLUSTER).add(messages, 0);
        }

        let account = [OWNER, topic, group, "SEND_SUCCESS"];
        self.commercial_send_times.with(account).add(messages, 1);
        self.commercial_send_size.with(account).add(bytes, 1);
    }

    pub fn pull(&self, pull: Transfer<'_>) {
        let Transfer {
            topic,
            queue,
            group,
            messages,
            bytes,
            latency_ms,
        } = pull;
        self.group_get_nums.with([topic, group]).add(messages, 1);
        self.group_get_size.with([topic, group]).add(bytes, 1);
        self.group_get_latency
            .with([topic, group])
            .add(latency_ms, 1);
        self.queue_get_nums
            .with([topic, queue, group])
            .add(messages, 1);
        self.queue_get_size
            .with([topic, queue, group])
            .add(bytes, 1);
        self.broker_get_nums.with(CLUSTER).add(messages, 0);
        if !topic.starts_with(SYSTEM_TOPICS) {
            self.broker_user_get_nums.with(CLUSTER).add(messages, 0);
        }

        let account = [OWNER, topic, group, "RCV_SUCCESS"];
        self.commercial_receive_times.with(account).add(messages, 1);
        self.commercial_receive_size.with(account).add(bytes, 1);
    }

    pub fn read_from_disk(&self, pull: Transfer<'_>) {
        let key = [pull.topic, pull.group];
        self.group_disk_nums.with(key).add(pull.messages, 1);
        self.group_disk_size.with(key).add(pull.bytes, 1);
        self.broker_disk_nums.with(CLUSTER).add(pull.messages, 1);
        self.broker_disk_size.with(CLUSTER).add(pull.bytes, 1);
    }

    pub fn checkpoint(&self, topic: &str, group: &str) {
        self.group_checkpoint_nums.with([topic, group]).add(1, 1);
        self.broker_checkpoint_nums.with(CLUSTER).add(1, 0);
    }

    pub fn dead_letter(&self, topic: &str, group: &str) {
        self.dead_letter_nums.with([topic, group]).add(1, 1);
        self.dead_letter_times
            .with([OWNER, topic, group, "SEND_BACK_TO_DLQ"])
            .add(1, 1);
    }

    pub fn ack(&self, topic: &str, group: &str, messages: i64) {
        self.group_ack_nums.with([topic, group]).add(messages, 1);
        self.broker_ack_nums.with(CLUSTER).add(messages, 0);
    }

    pub fn send_back(&self, topic: &str, group: &str) {
        self.send_back_nums.with([topic, group]).add(1, 1);
        self.commercial_send_back_times
            .with([OWNER, topic, group, "SEND_BACK"])
            .add(1, 1);
    }

    pub fn fall_behind(&self, queue_topic_group: [&str; 3], bytes: i64, millis: i64) {
        self.fall_behind_size.with(queue_topic_group).set(bytes);
        self.fall_behind_time.with(queue_topic_group).set(millis);
    }

    /// Forgets a `"topic"` or a `"group"`, wherever in a key it stands. Billing, disk reads and
    /// dead letters stay.
    pub fn delete(&self, label: &str, name: &str) {
        for family in [&self.topic_put_nums, &self.topic_put_size] {
            family.remove_where(label, name);
        }
        for family in [
            &self.topic_put_latency,
            &self.queue_put_nums,
            &self.queue_put_size,
            &self.group_get_nums,
            &self.group_get_size,
            &self.group_get_latency,
            &self.group_ack_nums,
            &self.group_checkpoint_nums,
            &self.send_back_nums,
        ] {
            family.remove_where(label, name);
        }
        for family in [&self.queue_get_nums, &self.queue_get_size] {
            family.remove_where(label, name);
        }
        for family in [&self.fall_behind_size, &self.fall_behind_time] {
            family.remove_where(label, name);
        }
    }
}

/// Two logs in `folder`, on Beijing time: one for billing, and one for all else.
pub fn logs(folder: &Path) -> Builder {
    let log = |name: &str| {
        ReporterConfig::new(name, "log")
            .set("format", "rocketmq")
            .set("time-zone", "+08:00")
            .set("path", folder.join(name).with_extension("log").display())
            .hide_system_series()
    };
    metertree::builder()
        .reporter(log("stats").exclude("*:COMMERCIAL_*"))
        .reporter(log("commercial").include("*:COMMERCIAL_*"))
}

fn one_second_of_traffic(stats: &BrokerStats, second: i64) {
    let topic = if second % 4 == 0 && second < 600 {
        "Trial"
    } else {
        "Orders"
    };
    let messages = 1 + second % 7;
    let (bytes, latency_ms) = (messages * 420, 2 + second % 5);
    let put = Transfer {
        topic,
        queue: "0",
        group: "web",
        messages,
        bytes,
        latency_ms,
    };
    stats.put(put);
    stats.pull(Transfer {
        group: "shipping",
        latency_ms: 30 + second % 11,
        ..put
    });
    stats.ack(topic, "shipping", messages);
    stats.fall_behind(["0", topic, "shipping"], bytes * 3, latency_ms * 40);
    if second % 45 == 0 {
        stats.send_back(topic, "shipping");
        stats.checkpoint(topic, "shipping");
        stats.read_from_disk(Transfer {
            group: "shipping",
            ..put
        });
        stats
            .commercial_empty_polls
            .with([OWNER, topic, "shipping", "RCV_EPOLLS"])
            .add(1, 1);
    }
    if second % 700 == 0 {
        stats.channel_activity.with("CONNECT").add(1, 1);
        stats.producer_register_time.with(CLUSTER).add(3, 1);
        stats.consumer_register_time.with(CLUSTER).add(8, 1);
        stats
            .commercial_refusals
            .with([OWNER, topic, "guest", "PERM_FAILURE"])
            .add(1, 1);
        stats.dead_letter(topic, "shipping");
    }
    if second == 600 {
        stats.delete("topic", "Trial");
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = std::env::args_os()
        .nth(1)
        .map_or("target/broker".into(), PathBuf::from);
    std::fs::create_dir_all(&folder)?;

    // 22:45 on 14 May 2024 in Beijing.
    let clock = ManualClock::starting_at(UNIX_EPOCH + Duration::from_secs(1_715_697_900));
    let registry = Registry::with_clock(clock.clock());
    let stats = BrokerStats::register(&registry.root());
    let mut pipeline = logs(&folder).registry(registry).manual()?;
    for second in 0..75 * 60 {
        one_second_of_traffic(&stats, second);
        pipeline.tick(clock.advance(Duration::from_secs(1)));
    }
    drop(pipeline);

    let hour = stats.topic_put_nums.with("Orders").window(Span::Hour);
    println!(
        "Orders took {} messages in the last hour, {:.2} a second.",
        hour.sum(),
        hour.tps()
    );
    for (log, statistics) in [
        (
            "stats.log",
            &["TOPIC_PUT_NUMS", "GROUP_GET_LATENCY", "GROUP_GET_FALL_SIZE"][..],
        ),
        ("commercial.log", &["COMMERCIAL_RCV_SIZE"]),
    ] {
        print_last_lines(&folder.join(log), statistics)?;
    }
    Ok(())
}

fn print_last_lines(log: &Path, statistics: &[&str]) -> std::io::Result<()> {
    println!("\nFrom {}:", log.display());
    let text = std::fs::read_to_string(log)?;
    for name in statistics {
        for period in ["One Minute", "One Hour", "One Day", "5 Minutes"] {
            let is_wanted = |line: &&str| {
                [name, "Orders", period]
                    .iter()
                    .all(|part| line.contains(part))
            };
            if let Some(line) = text.lines().rfind(is_wanted) {
                println!("{line}");
            }
        }
    }
    Ok(())
}
