select log_attributes['email'] as account, log_attributes['remote_addr'] as address
from logs
where source = 'auth_logs'
group by account, address
having countIf(log_attributes['status'] = '400') > 20 and countIf(log_attributes['status'] = '200') > 0
