# aggregator
