//! Python's grpcio, with SkyWalking's field numbers.

use std::fs;
use std::time::Duration;

use metertree::ManualClock;
use metertree::alarm::{Alarms, Rule};
use metertree::oal::{self, Call, Stock};
use metertree_tests::notifying::{Rig, SECOND, hook, rule};
use metertree_tests::peers::{self, Peer, wait_for};
use metertree_tests::problems;
use serde_json::{Value, json};

const PROTO: &str = r#"
syntax = "proto3";
service AlarmService {
  rpc doAlarm(stream Notice) returns (Empty);
  rpc doAlarmRecovery(stream Notice) returns (Empty);
}
message Notice {
  int64 scopeId = 1; string scope = 2; string name = 3; string id0 = 4; string id1 = 5;
  string ruleName = 6; string alarmMessage = 7; int64 startTime = 8; Tags tags = 9;
  string uuid = 10; int64 recoveryTime = 11;
}
message Tags { repeated Tag data = 1; }
message Tag { string key = 1; string value = 2; }
message Empty {}
"#;

/// Refuses its first call, and writes each later one to a file of its own.
const SERVER: &str = r#"
import itertools, json, os, sys
from concurrent.futures import ThreadPoolExecutor
import grpc
from google.protobuf.json_format import MessageToDict

messages, services = grpc.protos_and_services("alarm.proto")
numbers = itertools.count()

def keeper(method):
    def keep(self, notices, context):
        number = next(numbers)
        if number == 0:
            context.abort(grpc.StatusCode.UNAVAILABLE, "warming up")
        with open("call.new", "w") as file:
            json.dump({method: [MessageToDict(notice) for notice in notices]}, file)
        os.rename("call.new", f"call-{number}.json")
        return messages.Empty()
    return keep

class Service(services.AlarmServiceServicer):
    doAlarm, doAlarmRecovery = keeper("doAlarm"), keeper("doAlarmRecovery")

server = grpc.server(ThreadPoolExecutor(1))
services.add_AlarmServiceServicer_to_server(Service(), server)
server.add_insecure_port(f"127.0.0.1:{sys.argv[1]}")
server.start()
server.wait_for_termination()
"#;

#[test]
#[ignore = "needs .ci/peers"]
fn a_real_server_decodes_alarms_and_recoveries() {
    let port = peers::free_port();
    let mut command = peers::program("python");
    command.arg("server.py").arg(port.to_string());
    let files = [("alarm.proto", PROTO), ("server.py", SERVER)];
    let server = Peer::start(command, &files, move || peers::connect(port).is_some());
    let call = |number: u32| -> Value {
        let path = server.folder().join(format!("call-{number}.json"));
        serde_json::from_slice(&wait_for("a call", || fs::read(&path).ok())).unwrap()
    };

    let file = hook(
        "gRPC",
        &format!("target-host: 127.0.0.1, target-port: {port}"),
    );
    let slow = Rule::threshold("slow", "service_relation_server_resp_time", ">", "1s");
    let slow = slow
        .silence_period(0)
        .message("{name} 慢")
        .tag("level", "high");
    let clock = ManualClock::new();
    let alarms = Alarms::new().yaml(file).rule(slow).rule(rule("{name}"));
    let mut rig = Rig::with(&clock, alarms);
    let served = Call::served(oal::Peer::service("shop"), Duration::from_secs(2));
    Stock::register(&rig.registry).dispatch(&served.caller(oal::Peer::service("web")));
    rig.check();
    rig.await_problems("alarm_retried", 1);
    clock.advance(SECOND);
    let first = call(1);
    let mut notice = json!({
        "scopeId": "4", "scope": "SERVICE_RELATION", "name": "web to shop",
        "id0": "d2Vi.1", "id1": "c2hvcA==.1", "ruleName": "slow", "alarmMessage": "web to shop 慢",
        "startTime": "1704067260000", "tags": {"data": [{"key": "level", "value": "high"}]},
        "uuid": first["doAlarm"][0]["uuid"].as_str().unwrap(),
    });
    assert_eq!(first, json!({"doAlarm": [notice]}));

    rig.raise(0..1000);
    assert_eq!(call(2)["doAlarm"].as_array().unwrap().len(), 1000);
    notice["recoveryTime"] = "1704067321000".into();
    assert_eq!(call(3), json!({"doAlarmRecovery": [notice]}));
    rig.close();
    assert_eq!(
        ["alarm_retried", "alarm_undelivered"].map(|cause| problems::of(&rig.registry, cause)),
        [1, 0]
    );
}
