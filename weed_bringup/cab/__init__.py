"""The cab page and its node, which act only through the topics and services that anybody may use."""
