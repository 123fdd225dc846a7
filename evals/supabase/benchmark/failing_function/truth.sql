select log_attributes['function_id'] as function, count() as failures
from logs
where source = 'function_edge_logs'
  and toInt32(log_attributes['response.status_code']) >= 500
  and timestamp > now() - interval 6 hour
group by function
order by failures desc
limit 1
