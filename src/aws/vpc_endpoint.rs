//! The names of VPC endpoint services. botocore has no list of them: these follow their pattern,
//! with the exceptions that the AWS CDK records.

use super::{Partition, ServiceName};

/// Endpoint services in China that start with `cn.com.amazonaws`.
const REVERSED_IN_CHINA: &str = "application-autoscaling athena autoscaling backup batch \
    cloudcontrolapi cloudformation databrew dms ebs ec2 ecr.api ecr.dkr eks elasticache \
    elasticbeanstalk elasticfilesystem emr-containers fsx imagebuilder kinesis-streams lambda \
    license-manager monitoring rds redshift redshift-data s3 sagemaker.api sagemaker.runtime \
    securityhub servicecatalog sqs states sts synthetics transfer xray";

impl ServiceName {
    /// Such as `com.amazonaws.eu-central-1.sts`. `None` if no VPC endpoint serves this name.
    pub fn vpc_endpoint_service(&self) -> Option<String> {
        let Some(region) = &self.region else {
            let has_one = matches!(self.service.name, "iam" | "route53" | "savingsplans");
            return (has_one && self.partition.id == "aws")
                .then(|| format!("com.amazonaws.{}", self.service.name));
        };
        let name = match self.service.name {
            "ecr-layers" => "s3".into(),
            "oidc-eks" => "oidc-eks".into(),
            "kinesis" => "kinesis-streams".into(),
            "firehose" => "kinesis-firehose".into(),
            "memorydb" => "memory-db".into(),
            _ => reversed(self.service.prefix),
        };
        let prefix = match (self.partition.id, name.as_str()) {
            (_, "freetier" | "bcm-data-exports" | "kendra-ranking" | "qbusiness") => {
                "aws.api".into()
            }
            ("aws-cn", name) if REVERSED_IN_CHINA.split(' ').any(|listed| listed == name) => {
                reversed(self.partition.suffix)
            }
            (_, "ecr.api" | "ecr.dkr") => reversed(self.partition.suffix),
            _ => "com.amazonaws".into(),
        };
        // A gateway carries the FIPS names too.
        let name = match name.split_once('.') {
            _ if !self.host.contains("fips") || self.has_gateway() => name,
            Some(("ecr", part)) => format!("ecr-fips.{part}"),
            _ => format!("{name}-fips"),
        };
        Some(format!("{prefix}.{region}.{name}"))
    }
}

/// A sentence for partitions where the start of an endpoint service's name varies by service.
pub(super) fn naming_caveat(partition: &Partition) -> Option<String> {
    (partition.suffix != "amazonaws.com").then(|| {
        format!(
            "In {}, the name of an endpoint service starts with com.amazonaws or {}: \
             `aws ec2 describe-vpc-endpoint-services` shows which.",
            partition.id,
            reversed(partition.suffix)
        )
    })
}

fn reversed(name: &str) -> String {
    name.rsplit('.').collect::<Vec<_>>().join(".")
}
