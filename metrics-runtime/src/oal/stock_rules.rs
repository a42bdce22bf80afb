//! SkyWalking's stock metrics.

use super::sources::{
    DatabaseAccess, Endpoint, EndpointRelation, Service, ServiceInstance, ServiceInstanceRelation,
    ServiceRelation,
};
use super::{DetectPoint, RequestType, oal};

oal! {
    pub(super) struct StockRules;

    /// Mean latency of the calls that the service received.
    service_resp_time = from(Service.latency).longAvg();
    /// Successes in 10,000 calls that the service received.
    service_sla = from(Service.*).percent(status == true);
    /// Rate per minute of calls that the service received.
    service_cpm = from(Service.*).cpm();
    /// Latency percentiles of the calls that the service received.
    service_percentile = from(Service.latency).percentile2(10);
    /// Apdex score of the service, out of 10,000.
    service_apdex = from(Service.latency).apdex(name, status);
    /// Messages that the service consumed.
    service_mq_consume_count = from(Service.*).filter(type == RequestType.MQ).count();
    /// Mean milliseconds that the service's messages spent in their queue.
    service_mq_consume_latency = from((str->long)Service.tag["transmission.latency"])
        .filter(type == RequestType.MQ).filter(tag["transmission.latency"] != null).longAvg();

    /// Mean latency of the calls that the instance received.
    service_instance_resp_time = from(ServiceInstance.latency).longAvg();
    /// Successes in 10,000 calls that the instance received.
    service_instance_sla = from(ServiceInstance.*).percent(status == true);
    /// Rate per minute of calls that the instance received.
    service_instance_cpm = from(ServiceInstance.*).cpm();

    /// Mean latency of the calls that the endpoint received.
    endpoint_resp_time = from(Endpoint.latency).longAvg();
    /// Successes in 10,000 calls that the endpoint received.
    endpoint_sla = from(Endpoint.*).percent(status == true);
    /// Rate per minute of calls that the endpoint received.
    endpoint_cpm = from(Endpoint.*).cpm();
    /// Latency percentiles of the calls that the endpoint received.
    endpoint_percentile = from(Endpoint.latency).percentile2(10);

    /// Mean latency of the calls between two services, as the caller saw them.
    service_relation_client_resp_time = from(ServiceRelation.latency)
        .filter(detectPoint == DetectPoint.CLIENT).longAvg();
    /// Successes in 10,000 calls between two services, as the caller saw them.
    service_relation_client_call_sla = from(ServiceRelation.*)
        .filter(detectPoint == DetectPoint.CLIENT).percent(status == true);
    /// Rate per minute of calls between two services, as the caller saw them.
    service_relation_client_cpm = from(ServiceRelation.*)
        .filter(detectPoint == DetectPoint.CLIENT).cpm();
    /// Latency percentiles of the calls between two services, as the caller saw them.
    service_relation_client_percentile = from(ServiceRelation.latency)
        .filter(detectPoint == DetectPoint.CLIENT).percentile2(10);

    /// Mean latency of the calls between two services, as the callee saw them.
    service_relation_server_resp_time = from(ServiceRelation.latency)
        .filter(detectPoint == DetectPoint.SERVER).longAvg();
    /// Successes in 10,000 calls between two services, as the callee saw them.
    service_relation_server_call_sla = from(ServiceRelation.*)
        .filter(detectPoint == DetectPoint.SERVER).percent(status == true);
    /// Rate per minute of calls between two services, as the callee saw them.
    service_relation_server_cpm = from(ServiceRelation.*)
        .filter(detectPoint == DetectPoint.SERVER).cpm();
    /// Latency percentiles of the calls between two services, as the callee saw them.
    service_relation_server_percentile = from(ServiceRelation.latency)
        .filter(detectPoint == DetectPoint.SERVER).percentile2(10);

    /// Mean latency of the calls between two instances, as the caller saw them.
    service_instance_relation_client_resp_time = from(ServiceInstanceRelation.latency)
        .filter(detectPoint == DetectPoint.CLIENT).longAvg();
    /// Successes in 10,000 calls between two instances, as the caller saw them.
    service_instance_relation_client_call_sla = from(ServiceInstanceRelation.*)
        .filter(detectPoint == DetectPoint.CLIENT).percent(status == true);
    /// Rate per minute of calls between two instances, as the caller saw them.
    service_instance_relation_client_cpm = from(ServiceInstanceRelation.*)
        .filter(detectPoint == DetectPoint.CLIENT).cpm();
    /// Latency percentiles of the calls between two instances, as the caller saw them.
    service_instance_relation_client_percentile = from(ServiceInstanceRelation.latency)
        .filter(detectPoint == DetectPoint.CLIENT).percentile2(10);

    /// Mean latency of the calls between two instances, as the callee saw them.
    service_instance_relation_server_resp_time = from(ServiceInstanceRelation.latency)
        .filter(detectPoint == DetectPoint.SERVER).longAvg();
    /// Successes in 10,000 calls between two instances, as the callee saw them.
    service_instance_relation_server_call_sla = from(ServiceInstanceRelation.*)
        .filter(detectPoint == DetectPoint.SERVER).percent(status == true);
    /// Rate per minute of calls between two instances, as the callee saw them.
    service_instance_relation_server_cpm = from(ServiceInstanceRelation.*)
        .filter(detectPoint == DetectPoint.SERVER).cpm();
    /// Latency percentiles of the calls between two instances, as the callee saw them.
    service_instance_relation_server_percentile = from(ServiceInstanceRelation.latency)
        .filter(detectPoint == DetectPoint.SERVER).percentile2(10);

    /// Mean latency of the calls between two endpoints.
    endpoint_relation_resp_time = from(EndpointRelation.rpcLatency)
        .filter(detectPoint == DetectPoint.SERVER).longAvg();
    /// Successes in 10,000 calls between two endpoints.
    endpoint_relation_sla = from(EndpointRelation.*)
        .filter(detectPoint == DetectPoint.SERVER).percent(status == true);
    /// Rate per minute of calls between two endpoints.
    endpoint_relation_cpm = from(EndpointRelation.*)
        .filter(detectPoint == DetectPoint.SERVER).cpm();
    /// Latency percentiles of the calls between two endpoints.
    endpoint_relation_percentile = from(EndpointRelation.rpcLatency)
        .filter(detectPoint == DetectPoint.SERVER).percentile2(10);

    /// Mean latency of the queries to the database.
    database_access_resp_time = from(DatabaseAccess.latency).longAvg();
    /// Successes in 10,000 queries to the database.
    database_access_sla = from(DatabaseAccess.*).percent(status == true);
    /// Rate per minute of queries to the database.
    database_access_cpm = from(DatabaseAccess.*).cpm();
    /// Latency percentiles of the queries to the database.
    database_access_percentile = from(DatabaseAccess.latency).percentile2(10);
}
