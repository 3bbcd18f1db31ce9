"""Every use of Faust's and aiokafka's private API."""
