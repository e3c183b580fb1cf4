create table branch (
    id     integer primary key,
    name   varchar(40) not null,
    region varchar(40) not null
);

create table agent (
    id        integer primary key,
    name      varchar(60) not null,
    branch_id integer not null
);

create table code (
    id    integer primary key,
    type  varchar(20) not null,
    code  varchar(20) not null,
    label varchar(60) not null
);

create table policy (
    id        bigint primary key,
    policy_no varchar(20) not null,
    product   varchar(20) not null,
    status    varchar(20) not null,
    agent_id  integer,
    issued_on date not null,
    premium   numeric(12,2) not null
);

create table rider (
    id        bigint primary key,
    policy_id bigint not null,
    premium   numeric(12,2) not null
);

create table payment (
    id        bigint primary key,
    policy_id bigint not null,
    amount    numeric(12,2) not null,
    paid_on   date not null
);

create table claim (
    id        bigint primary key,
    policy_no varchar(20) not null,
    amount    numeric(12,2) not null,
    status    varchar(20) not null,
    filed_on  date not null
);
