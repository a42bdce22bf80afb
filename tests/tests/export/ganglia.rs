use std::time::Duration;

use metertree::Spec;
use metertree_tests::exporting::mock::Udp;
use metertree_tests::exporting::{Program, to_port};

/// Decodes a datagram whose fields are the integers (`i`) and strings (`s`) in `layout`.
fn decode(mut bytes: &[u8], layout: &str) -> Vec<String> {
    let mut fields = Vec::new();
    for kind in layout.chars() {
        let int = u32::from_be_bytes(bytes.split_off(..4).unwrap().try_into().unwrap());
        if kind == 'i' {
            fields.push(int.to_string());
        } else {
            let padded = bytes.split_off(..int.next_multiple_of(4) as usize).unwrap();
            let (text, padding) = padded.split_at(int as usize);
            assert!(padding.iter().all(|byte| *byte == 0));
            fields.push(String::from_utf8(text.to_vec()).unwrap());
        }
    }
    assert!(bytes.is_empty());
    fields
}

const METADATA: &str = "ississsiiiissssss";
const VALUE: &str = "ississ";

#[test]
fn metadata_goes_before_every_value() {
    let server = Udp::start();
    let config = to_port("ganglia", server.port()).set("addressingMode", "UNICAST");
    let mut program = Program::new(config.set("tmax", 30).set("dmax", 90));
    let read = program.root.counter(Spec::new("io.read").unit("bytes"));
    for total in ["5", "10"] {
        read.add(5);
        program.report().unwrap();
        let [metadata, value] = &server.datagrams()[..] else {
            panic!("expected two datagrams");
        };
        assert_eq!(
            decode(metadata, METADATA).join(" "),
            "128 node1 io.read.count 0 double io.read.count bytes 3 30 90 3 \
             GROUP io TITLE io.read.count DESC io.read.count"
        );
        assert_eq!(
            decode(value, VALUE),
            ["133", "node1", "io.read.count", "0", "%s", total]
        );
    }
}

#[test]
fn nothing_is_sent_that_gmond_would_drop_or_pass_into_its_xml() {
    let server = Udp::start();
    let mut program = Program::new(to_port("ganglia", server.port()).set("prefix", "<p>"));
    let long = "é<&\"".repeat(50);
    let spec = Spec::new(format!("{long}.{long}")).unit(long.clone());
    program.root.gauge_fn(spec, || "\u{1}é".repeat(1_000));
    program.root.timer(&long).record(Duration::from_millis(1));
    program.report().unwrap();

    let datagrams = server.datagrams();
    assert_eq!(datagrams.len(), 2 * 12);
    assert!(datagrams.iter().all(|datagram| datagram.len() <= 1_472));
    for pair in datagrams.chunks(2) {
        let text = [decode(&pair[0], METADATA), decode(&pair[1], VALUE)]
            .concat()
            .concat();
        assert!(
            text.chars()
                .all(|c| c.is_ascii_graphic() && !"<&\"".contains(c)),
            "{text}"
        );
    }
    assert_eq!(decode(&datagrams[2], METADATA)[6], "milliseconds");
}
